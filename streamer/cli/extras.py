"""The check for the libraries that a plain install lacks."""

from importlib.util import find_spec

from streamer.errors import StreamerError


def require_train_extra(command: str) -> None:
    """Fail before any work is done, since a model is converted only at the end."""
    if not (find_spec("onnx") and find_spec("skl2onnx")):
        raise StreamerError(
            f'`{command}` needs the train extra: run `pip install ".[train]"` in streamer\'s folder'
        )

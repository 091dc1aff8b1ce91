"""Options that several commands take."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from streamer.core.windows import Windowing

Files = Annotated[
    list[Path],
    Argument(
        help="Tables with t, x, y and z, apps' exports, or folders from --record.",
        show_default=False,
    ),
]
Seconds = Annotated[float | None, Option(min=0, help="Stop after this many seconds.")]
Window = Annotated[float, Option(help="The window's length in seconds.")]
Hop = Annotated[float, Option(help="The seconds from one window to the next.")]
CorpusFolder = Annotated[
    Path,
    Argument(
        help="A folder of recordings with a manifest.csv, or one from `run --record`.",
        show_default=False,
    ),
]
FeatureSet = Annotated[
    str,
    Option("--set", help="A set of features, such as INVARIANT, or a file from `select`."),
]
Modes = Annotated[list[str] | None, Option(help="Use only these modes, such as car,bus,train.")]
Seed = Annotated[int, Option(min=0, max=2**31, help="The same seed gives the same result.")]
ClassifierName = Literal["forest", "svm", "mlp"]


@dataclass(frozen=True)
class WindowOptions:
    """A window and a hop, where it matters whether they were given."""

    window: Annotated[float | None, Option(help="The window's length in seconds. Default: 5.")] = (
        None
    )
    hop: Annotated[float | None, Option(help="The seconds between windows. Default: 1.")] = None

    @property
    def is_given(self) -> bool:
        return self.window is not None or self.hop is not None

    def windowing(self) -> Windowing:
        from streamer.core.windows import Windowing

        return Windowing(**{name: value for name, value in vars(self).items() if value is not None})


def default_classifier(has_own_features: bool) -> str:
    """The recurrent network is tuned to the usual features, window and hop."""
    return "mlp" if has_own_features else "recurrent"


def listed(options: list[str] | None) -> list[str]:
    """The values of an option that may be repeated, or hold commas.

    >>> listed(["car, bus", "train"])
    ['car', 'bus', 'train']
    """
    values = [value.strip() for value in ",".join(options or []).split(",")]
    return [value for value in dict.fromkeys(values) if value]

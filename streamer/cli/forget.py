import shutil
import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streamer.cli.groups import BrokerOptions
from streamer.cli.terminal import log
from streamer.errors import StreamerError

SETTLE_S = 1.5  # for a running service to drop the device, and its recorder to finish a write


def forget(
    device: Annotated[str, Argument(help="The device's id.", show_default=False)],
    connection: BrokerOptions,
    record: Annotated[
        Path | None,
        Option(envvar="STREAMER_RECORD", help="A recording folder, besides those that `run` has used here."),
    ] = None,
    mosquitto: Annotated[Path | None, Option(envvar="STREAMER_MOSQUITTO", help="As given to `pair`.")] = None,
    learner: Annotated[bool, Option("--learner", help="Only reset what has been learnt from its labels.")] = False,
) -> None:
    """Remove a participant: recordings, learner, secret and retained messages."""
    from streamer.access.keyring import Keyring
    from streamer.access.mosquitto import share_logins
    from streamer.formats.files.store import MARKER
    from streamer.formats.text import safe_name
    from streamer.live.topics import checked_device
    from streamer.state import Places, learner_folder

    state, name = connection.state_folder, safe_name(checked_device(device))
    if record and not (record / MARKER).is_file():
        raise StreamerError(f"{record} is not a folder that `run --record` made: check the path")
    keyring, removed = Keyring(state), []
    if not learner and keyring.exists and device in keyring.secrets.devices:
        keyring.revoke([device])  # first, so that nothing new comes in
        removed.append("its secret")
    if mosquitto:
        share_logins(mosquitto, keyring.secrets, connection.prefix)
    unreached = _tell_the_broker(connection, device, learner)
    stores = [] if learner else [*map(Path, Places.load(state).recordings), *([record] if record else [])]
    for folder in learner_folder(state, name), *(store / name for store in stores):
        if folder.is_dir():
            shutil.rmtree(folder)
            removed.append(str(folder))
    removed += [] if learner or unreached else ["any retained messages"]
    print(f"Removed {', '.join(removed) or 'nothing: no stored trace of it was found'}.")
    if unreached and connection.broker:
        raise StreamerError(f"its retained messages remain, so run this again: {unreached}")
    if unreached:
        log.info("No broker runs on the usual port. If one elsewhere has served the device, run this with --broker.")


def _tell_the_broker(connection: BrokerOptions, device: str, only_learner: bool) -> str:
    """Returns why that failed, if it did."""
    from streamer.live.consumer import FORGET, RESET
    from streamer.live.home_assistant import STATE, discovery_topic
    from streamer.live.link import Link
    from streamer.live.topics import Topics

    topics = Topics(connection.prefix)
    retained = [topics.of(device, kind) for kind in ("status", STATE, "accel", "label")]
    try:
        with Link(connection.address()) as link:
            link.publish_surely(topics.of(device, "control"), RESET if only_learner else FORGET)
            link.flush()
            time.sleep(SETTLE_S)
            for topic in () if only_learner else (*retained, discovery_topic(topics, device)):
                link.publish_surely(topic, b"", retain=True)
    except StreamerError as error:
        return str(error)
    return ""

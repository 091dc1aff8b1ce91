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
        Option(
            envvar="STREAMER_RECORD",
            help="A recording folder, besides those that `run` has used here.",
        ),
    ] = None,
    mosquitto: Annotated[
        Path | None, Option(envvar="STREAMER_MOSQUITTO", help="As given to `pair`.")
    ] = None,
    learner: Annotated[
        bool, Option("--learner", help="Only reset what has been learnt from its labels.")
    ] = False,
) -> None:
    """Remove a participant: recordings, learner, secret and retained messages."""
    from streamer.access.keyring import Keyring
    from streamer.access.mosquitto import share_logins
    from streamer.formats.device_ids import checked_device
    from streamer.storage.names import safe_name
    from streamer.storage.recordings.reader import MARKER
    from streamer.storage.state import Places, learner_folder

    state, name = connection.state_folder, safe_name(checked_device(device))
    if record and not (record / MARKER).is_file():
        raise StreamerError(f"{record} is not a folder that `run --record` made: check the path")
    keyring, removed = Keyring(state), []
    if not learner and keyring.exists and device in keyring.secrets.devices:
        keyring.revoke([device])  # first, so that nothing new comes in
        removed.append("its secret")
    if mosquitto:
        share_logins(mosquitto, keyring.secrets, connection.prefix)
    try:
        if _tell_the_broker(connection, device, learner):
            removed.append("its retained messages")
        unreached = ""
    except StreamerError as error:
        unreached = str(error)
    stores = (
        []
        if learner
        else [*map(Path, Places.load(state).recordings), *([record] if record else [])]
    )
    for folder in learner_folder(state, name), *(store / name for store in stores):
        if folder.is_dir():
            shutil.rmtree(folder)
            removed.append(str(folder))
    if removed:
        print(f"Removed {', '.join(removed)}.")
    if unreached and connection.broker:
        raise StreamerError(f"its retained messages remain, so run this again: {unreached}")
    if unreached:
        log.info(
            "No broker runs on the usual port. If one elsewhere has served the device, run this with --broker."
        )
    if not (removed or learner):
        raise StreamerError(
            f"found no trace of {device!r}, so nothing was removed: check its id, --state and --record"
        )
    if not removed:
        print("It has no stored learner." if unreached else "Reset its learner, if it had one.")


def _tell_the_broker(connection: BrokerOptions, device: str, only_learner: bool) -> bool:
    """Whether it had retained anything of the device that is now cleared."""
    from streamer.mqtt.connection import Connection
    from streamer.mqtt.topics import Topics
    from streamer.sinks.home_assistant import STATE, discovery_topic
    from streamer.worker.consumer import FORGET, RESET

    topics = Topics(connection.prefix)
    retained = [
        *(topics.of(device, kind) for kind in ("status", STATE, "accel", "label")),
        discovery_topic(topics, device),
    ]
    with Connection(
        connection.address(), [] if only_learner else [topics.of(device, "status")]
    ) as link:
        link.publish_surely(topics.of(device, "control"), RESET if only_learner else FORGET)
        link.flush()
        time.sleep(SETTLE_S)
        for topic in () if only_learner else retained:
            link.publish_surely(topic, b"", retain=True)
        return any(message.payload for message in link.receive(0))

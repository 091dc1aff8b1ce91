"""The code that `run --lan` shows by itself, so that a first phone needs no other command."""

import secrets
import sys

from streamer.access.keyring import Keyring
from streamer.access.pairing import Endpoints, page_guide
from streamer.server.codes import print_code
from streamer.storage.state import Places


def show_first_phone(keyring: Keyring, endpoints: Endpoints) -> None:
    """Show its code for as long as it is the only device that is paired."""
    if not keyring.secrets.devices:
        _pair(keyring)
    device = Places.load(keyring.folder).first_phone
    paired = keyring.secrets.devices
    if not device or list(paired) != [device]:
        return
    guide = page_guide(endpoints, device, paired[device])
    print(f"\nFor your own phone, as {device}: {guide.settings['URL']}", file=sys.stderr)
    print_code(guide.scan or "", sys.stderr)
    print(f"With the phone on this network: {guide.steps}", file=sys.stderr)


def _pair(keyring: Keyring) -> None:
    """The id is new each time, so that one that was withdrawn never comes back."""
    device = f"phone-{secrets.token_hex(3)}"
    with Places.changing(keyring.folder) as places:
        places.first_phone = device
    keyring.pair([device])

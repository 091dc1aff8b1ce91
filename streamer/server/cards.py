"""Printable cards: a page for each participant, with the codes and settings of each app."""

from pathlib import Path

import jinja2
import segno

from streamer.access.pairing import Guide
from streamer.errors import StreamerError
from streamer.storage.state import write_private

TEMPLATE = Path(__file__).with_name("cards.html")


def check_cards_path(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise StreamerError(
            f"cards are a page to print from a browser: end {path.name!r} with .html"
        )


def write_cards(path: Path, cards: dict[str, list[Guide]]) -> None:
    """`cards` has the guides of each device. The file holds secrets, so it is private."""
    template = jinja2.Template(TEMPLATE.read_text("utf-8"), autoescape=True)
    page = template.render(cards=cards, code=_code)
    try:
        write_private(path, page.encode())
    except OSError as error:
        raise StreamerError(
            f"cannot write {path} ({error.strerror}): choose another file for --cards"
        ) from None


def _code(text: str) -> str:
    return segno.make_qr(text, error="m").svg_data_uri(light="#fff", omitsize=True)

"""Users' text, and times, made fit to show."""

import hashlib
import re

# Device time in this range (2001 to 2100) is taken for seconds since 1970.
EPOCH_RANGE = 1e9, 4.1e9


def is_utc(t: float) -> bool:
    return EPOCH_RANGE[0] <= t < EPOCH_RANGE[1]


def printable(text: str) -> str:
    r"""Spell out control characters, which a terminal would obey.

    >>> print(printable("bus\x1b[2J"))
    bus\x1b[2J
    """
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def cell(text: str) -> str:
    """Keep a spreadsheet from running the text as a formula.

    >>> cell("=1+1")
    "'=1+1"
    """
    return printable("'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text)


def duration(seconds: float) -> str:
    """
    >>> duration(65), duration(3725)
    ('1:05', '1:02:05')
    """
    minutes, second = divmod(max(round(seconds), 0), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def safe_name(text: str) -> str:
    """A name for a file or an entity that no other text shares, even where letter case does not count.

    >>> safe_name("p07"), safe_name("../P07")
    ('p07', '_p07--18b1732431cd5816')
    """
    if re.fullmatch(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)(?!.*--)[a-z0-9][a-z0-9_-]{0,63}", text):
        return text
    slug = re.sub(r"[^a-z0-9]+", "_", text.lower())[:32]
    return f"{slug}--{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:16]}"

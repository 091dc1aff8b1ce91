"""Users' text, and times, made fit to show."""

from datetime import UTC, datetime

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


def moment(t: float) -> str:
    """A device time: as a date if it is one, and otherwise as the time on the device's clock."""
    if is_utc(t):
        return f"{datetime.fromtimestamp(t, UTC):%Y-%m-%d %H:%M:%S}"
    return duration(t) if t > -0.5 else "-" + duration(-t)

"""Users' text, and times, made fit to show."""


def printable(text: str) -> str:
    r"""Spell out control characters, which a terminal would obey.

    >>> print(printable("bus\x1b[2J"))
    bus\x1b[2J
    """
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    )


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

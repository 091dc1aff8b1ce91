"""Users' text, and times, made fit to show."""

_FORMULA_STARTS = ("=", "+", "-", "@")


def printable(text: str) -> str:
    r"""Spell out control characters, which a terminal would obey.

    >>> print(printable("bus\x1b[2J"))
    bus\x1b[2J
    """
    if text.isprintable():
        return text
    return "".join(map(_spelt_out, text))


def _spelt_out(character: str) -> str:
    if character.isprintable():
        return character
    return ascii(character).strip("'")


def cell(text: str) -> str:
    """Keep a spreadsheet from running the text as a formula.

    >>> cell("=1+1")
    "'=1+1"
    """
    if text.lstrip().startswith(_FORMULA_STARTS):
        text = "'" + text
    return printable(text)


def duration(seconds: float) -> str:
    """As a stopwatch shows it.

    >>> duration(65), duration(3725)
    ('1:05', '1:02:05')
    """
    minutes, second = divmod(max(round(seconds), 0), 60)
    hour, minute = divmod(minutes, 60)
    if hour:
        return f"{hour}:{minute:02}:{second:02}"
    return f"{minute}:{second:02}"

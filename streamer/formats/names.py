"""Splits the name of a column, a field or a file into its words."""

import re
import unicodedata

# No more than this is looked at.
MAX_COLUMNS = 1000
MAX_NAME_LENGTH = 200

_CAMEL_HUMP = re.compile(r"(?<=[A-Za-z])(?=[A-Z][a-z])")
_UNIT_START = re.compile(r"[(\[]|(?=m/s)")


def words_of(name: str) -> tuple[list[str], str]:
    """The words before any bracket, and the text inside it.

    >>> words_of("imu.AccelXAxis [mg]")
    (['imu', 'accelx', 'axis'], 'mg')
    """
    normal = unicodedata.normalize("NFKC", name[:MAX_NAME_LENGTH])
    spaced = _CAMEL_HUMP.sub(" ", normal).lower()
    before, *inside = _UNIT_START.split(spaced, maxsplit=1)
    return re.findall(r"[^\W_]+", before), "".join(inside).strip(")] ")

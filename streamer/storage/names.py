"""Names that are safe on disk."""

import hashlib
import re


def safe_name(text: str) -> str:
    """A name for a file or an entity that no other text shares, even where letter case does not count.

    >>> safe_name("p07"), safe_name("../P07")
    ('p07', '_p07--18b1732431cd5816')
    """
    if re.fullmatch(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)(?!.*--)[a-z0-9][a-z0-9_-]{0,63}", text):
        return text
    slug = re.sub(r"[^a-z0-9]+", "_", text.lower())[:32]
    return f"{slug}--{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:16]}"

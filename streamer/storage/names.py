"""Names that are safe on disk."""

import hashlib
import re

_PLAIN = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_RESERVED_BY_WINDOWS = re.compile(r"con|prn|aux|nul|com\d|lpt\d")
_BEFORE_DIGEST = "--"


def safe_name(text: str) -> str:
    """A name for a file or an entity that no other text shares, even if case is ignored.

    >>> safe_name("p07"), safe_name("../P07")
    ('p07', '_p07--18b1732431cd5816')
    """
    reserved = _BEFORE_DIGEST in text or _RESERVED_BY_WINDOWS.fullmatch(text)
    if _PLAIN.fullmatch(text) and not reserved:
        return text
    slug = re.sub(r"[^a-z0-9]+", "_", text.lower())[:32]
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
    return slug + _BEFORE_DIGEST + digest

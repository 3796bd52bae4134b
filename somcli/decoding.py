"""The encoding of configs and tables."""

import chardet

# With more code pages to choose from, the few accents of a table are often taken for Cyrillic
# or Central European ones.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def encoding_of(content: bytes) -> str:
    """The name of a Python codec. It is utf-8 for ASCII, and for what is no text at all."""
    found = chardet.detect(
        content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS, compat_names=False
    )["encoding"]
    return "utf-8" if found in (None, "ascii") else str(found)

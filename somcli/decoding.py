"""Detect the text encoding of a config or a table."""

import re

# With more code pages to choose from, the few accents of a table are often taken for Cyrillic,
# Central European, Korean or Big5 characters.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_ENCODINGS = (*_UNICODE, "cp1252", "gb18030", "cp932")
_BETWEEN_WORDS = re.compile(rb"[\t-/:-?]+")
"""These bytes are never part of a longer character, except in UTF-16."""


def encoding_of(content: bytes) -> str:
    """Return the name of a Python codec, which is utf-8 if the bytes are not text at all."""
    if content.isascii() and b"\0" not in content:  # Saves the 80 ms that chardet takes to load.
        return "utf-8"
    import chardet

    if b"\0" not in content:  # Digits and plain words would drown out the few that are evidence.
        content = b" ".join(word for word in _BETWEEN_WORDS.split(content) if not word.isascii())
    found = chardet.detect(
        content, max_bytes=len(content), include_encodings=_ENCODINGS, compat_names=False
    )
    return found["encoding"] or "utf-8"

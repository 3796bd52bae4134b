"""The limits that keep the page under 10 MB."""

from typing import Any

# Rows and pictures come first, then the columns, and figures take the rest. The limits on counts
# and lengths keep all else on the page under the last 1 MB.
DATA_AND_FIGURE_BYTES = 9_000_000
DATA_BYTES = 7_800_000
ROW_BYTES = 2_800_000
ROW_VALUE_BYTES = 1_200_000
PICTURE_BYTES = 1_600_000
MAX_UNITS = 40_000
MAX_COLUMNS = 2_000
MAX_PIXEL_PLANES = 12
MAX_CLASSES = 200
MAX_PROFILES = 100
MAX_TABLE_COLUMNS = 30
MAX_TARGETS = 30
NAME_LENGTH = 80
ID_LENGTH = 1_000
CONFIG_LENGTH = 30_000


class LeftOut(list[str]):
    """Each part of the page adds a sentence on what it cut to stay small."""

    def cut(self, items: Any, most: int, sentence: str) -> Any:
        """Return the first `most` items. If there are more, add `sentence` with both counts."""
        if len(items) > most:
            self.append(sentence.format(f"{most:,}", f"{len(items):,}"))
        return items[:most]


def clipped(text: str, length: int = NAME_LENGTH) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"

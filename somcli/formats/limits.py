"""These limits on input lie above what real tables need. docs/formats.md lists them."""

from somcli.errors import InputError

MAX_COLUMNS = 100_000
MAX_LINE = 4_000_000
MAX_LEVELS = 100
MAX_LEVELS_IN_NEW_DATA = 10_000
MAX_SHEET_CELLS = 10_000_000
MAX_WORKBOOK_BYTES = 500_000_000
MAX_LOADED_BYTES = 2_000_000_000
"""This limits what cannot be read in pieces, and what is compressed beyond `MAX_PACKING`."""
MAX_PACKING = 300
FREELY_UNPACKED = 64_000_000
"""Up to this size, a file may be packed in any way."""
_RESULT_BYTES = 100
"""About this much is held and written for each row, beside its values."""


def check_columns(place: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"{place} has {count:,} columns, and the limit is {MAX_COLUMNS:,}; "
            "keep fewer, or check that each sample is a row"
        )


def check_packing(place: str, packed: int, unpacked: int, rows: int = 0, columns: int = 0) -> None:
    """Refuse a small file that would fill the memory or the disk with its bytes or its rows."""
    needed = max(unpacked, rows * (8 * columns + _RESULT_BYTES))
    if unpacked > max(FREELY_UNPACKED, MAX_PACKING * packed) and needed > MAX_LOADED_BYTES:
        raise InputError(
            f"{place}: {packed:,} bytes unpack to a table that takes about {needed:,}, and past "
            f"{MAX_LOADED_BYTES:,} the limit is {MAX_PACKING} times the packed size; if you trust "
            "the file, save it without compression"
        )


def check_loadable(place: str, size: int) -> None:
    if size > MAX_LOADED_BYTES:
        raise InputError(
            f"{place} must be loaded whole and takes {size:,} bytes, and the limit is "
            f"{MAX_LOADED_BYTES:,}; save it as .npy or Parquet, which are read in pieces"
        )

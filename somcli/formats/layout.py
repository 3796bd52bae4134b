"""The columns that a map was trained on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """The columns that a map was trained on, which new data must supply."""

    features: tuple[str, ...]
    categorical: tuple[str, ...] = ()
    named: bool = True
    """False if the data had no column names, so that new data is matched by position."""
    id_column: str | None = None
    label_column: str | None = None
    columns: tuple[str, ...] = ()
    """Every column of the training table in order, used or not."""

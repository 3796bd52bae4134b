"""Reading a table of weights, such as a run's weights.csv."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats.layout import Layout
from somcli.tables.open import open_table


def read_weights(path: Path, names: Sequence[str]) -> np.ndarray:
    """(units, len(names)) float64, with the columns matched by name as for any new data."""
    table = open_table(
        Data(path=(path,), missing=()), Layout(features=tuple(names), columns=tuple(names))
    )
    weights = np.concatenate([chunk.values for chunk in table.chunks()], dtype=np.float64)
    if np.isnan(weights).any():
        unit, feature = np.argwhere(np.isnan(weights))[0]
        raise InputError(f"{path}: unit {unit} has no weight for {names[feature]!r}; fill it in")
    return weights

"""What training stores so that superclasses can be found and judged without the data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from somcli.archives import open_archive, save_archive
from somcli.core.distances import Metric
from somcli.core.grid import Grid
from somcli.core.search import Search

FILE = "companions.npz"


@dataclass(frozen=True)
class Companions:
    units: np.ndarray

    def save(self, path: Path) -> None:
        save_archive(path, vars(self), {})

    @classmethod
    def load(cls, path: Path) -> Self:
        with open_archive(path) as (arrays, _):
            return cls(arrays["units"])


def train_companions(
    rows: np.ndarray, weights: np.ndarray, grid: Grid, metric: Metric, seed: int
) -> Companions:
    """`rows` are scaled training rows: all, or a random sample."""
    return Companions(Search(weights, metric).find(rows).winners)

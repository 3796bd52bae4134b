"""What training keeps of a sample of rows, so that superclasses are found and judged without them.

It holds the rows' units and their places in trees, and none of their values.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from somcli.archives import open_archive, save_archive
from somcli.superclasses.link_tree import LinkTree


@dataclass(frozen=True)
class Draw:
    """Some of the sample's rows, with a map and a tree of their own."""

    rows: np.ndarray
    """(drawn,) their places in the sample."""
    units: np.ndarray
    weights: np.ndarray
    tree: LinkTree

    @property
    def hits(self) -> np.ndarray:
        return np.bincount(self.units, minlength=len(self.weights))


@dataclass(frozen=True)
class Companions:
    units: np.ndarray
    """(rows,) the sample's units on the run's own map."""
    neighbours: np.ndarray
    """(rows, a few) each row's nearest rows."""
    tree: LinkTree
    single_cloud: bool
    spread: float
    """The root of the mean squared distance from a row to its unit."""
    draws: tuple[Draw, ...]

    def save(self, path: Path) -> None:
        arrays = {"units": self.units, "neighbours": self.neighbours, **vars(self.tree)}
        for number, draw in enumerate(self.draws):
            own = {"rows": draw.rows, "units": draw.units, "weights": draw.weights}
            arrays |= {f"{name}_{number}": each for name, each in (own | vars(draw.tree)).items()}
        meta = {"single_cloud": self.single_cloud, "spread": self.spread, "draws": len(self.draws)}
        save_archive(path, arrays, meta)

    @classmethod
    def load(cls, path: Path) -> Self:
        with open_archive(path) as (arrays, meta):

            def tree(suffix: str) -> LinkTree:
                return LinkTree(*(arrays[n + suffix] for n in ("leaves", "joins", "strengths")))

            draws = tuple(
                Draw(
                    arrays[f"rows_{n}"], arrays[f"units_{n}"], arrays[f"weights_{n}"], tree(f"_{n}")
                )
                for n in range(meta["draws"])
            )
            return cls(
                arrays["units"],
                arrays["neighbours"],
                tree(""),
                meta["single_cloud"],
                meta["spread"],
                draws,
            )

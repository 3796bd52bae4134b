"""The work on which we meet the peers, with the one schedule that all of them follow."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from harness import ROOT, data_file
from somcli.core.grid import Grid

RATES = (0.05, 0.01)


@dataclass(frozen=True)
class Work:
    algorithm: str
    data: str
    n_rows: int
    n_features: int
    side: int
    epochs: int
    peers: tuple[str, ...]
    """Run in full, in every round."""
    slow_peers: tuple[str, ...] = ()
    shortening: int = 10
    """How many times less work the slow peers get."""
    example: Path | None = None
    """A config for a hexagonal torus that we run as it is, not with the peers' settings."""
    seed: int = 0

    @property
    def title(self) -> str:
        if self.example:
            method = f"{self.example.name} against the peer's defaults"
        else:
            method = {"online": "Online, bubble", "batch": "Batch, Gaussian"}[self.algorithm]
        return (
            f"{method}: {self.data}, {self.n_rows:,} × {self.n_features}, "
            f"{self.side}×{self.side}, {self.epochs} epoch{'s' * (self.epochs != 1)}"
        )

    @property
    def path(self) -> Path:
        return data_file(self.data, self.n_rows, self.n_features)

    @property
    def grid(self) -> Grid:
        if self.example:
            return Grid(self.side, self.side, "hexagonal", toroidal=True)
        # On a rectangular grid, every online peer's bubble is a square.
        distance = "chebyshev" if self.algorithm == "online" else "euclidean"
        return Grid(self.side, self.side, "rectangular", distance=distance)

    @property
    def radii(self) -> tuple[float, float]:
        """The defaults of kohonen (online, linear) and of fastersom (batch, exponential)."""
        if self.algorithm == "batch":
            return self.side / 4, self.side / 40
        grid = self.grid
        gaps = np.sqrt([grid.squared_distances_from(unit) for unit in range(grid.n_units)])
        return float(np.quantile(gaps, 2 / 3)), 0.0

    def config(self) -> dict[str, Any]:
        start, end = self.radii
        training: dict[str, Any] = {"algorithm": self.algorithm, "init": "sample"}
        if self.algorithm == "online":
            training |= {
                "neighborhood": "bubble",
                "sampling": "replace",
                "learning_rate": {"start": RATES[0], "end": RATES[1], "decay": "linear"},
                "radius": {"start": start, "end": end, "decay": "linear"},
            }
        else:
            # The peers would reach `end` one epoch after their last; we reach ours on the last.
            last = start * (end / start) ** (1 - 1 / self.epochs)
            training |= {
                "neighborhood": "gaussian",
                "radius": {"start": start, "end": last, "decay": "exponential"},
            }
        return {
            "seed": self.seed,
            "data": {"path": str(self.path), "scale": "none", "samples": "rows"},
            "grid": asdict(self.grid),
            "training": training,
        }

    def shortened(self, factor: int) -> "Work":
        """The same schedule in fewer epochs where there are many, else over fewer rows."""
        if self.epochs >= 100:
            return replace(self, epochs=self.epochs // factor)
        return replace(self, n_rows=self.n_rows // factor)


_COLORS = ("colors", 10_000, 3)
_FASHION = ("fashion", 60_000, 784)
_CLUSTERS = ("clusters", 1_000_000, 32)
FASTERSOM = ("fastersom-0.5", "fastersom-0.6")

WORKS = {
    "online-colors": Work("online", *_COLORS, 40, 100, ("pyflowsom", "kohonen"), ("minisom",), 20),
    "online-fashion": Work("online", *_FASHION, 20, 1, ("kohonen",), ("pyflowsom", "minisom"), 20),
    "online-clusters": Work("online", *_CLUSTERS, 10, 1, ("pyflowsom", "kohonen"), ("minisom",)),
    "batch-colors": Work("batch", *_COLORS, 40, 100, FASTERSOM, ("xpysom", "somoclu")),
    "batch-fashion": Work("batch", *_FASHION, 20, 10, (*FASTERSOM, "xpysom"), ("somoclu",), 20),
    "batch-clusters": Work("batch", *_CLUSTERS, 30, 10, FASTERSOM, ("xpysom", "somoclu"), 40),
    "batch-noise": Work("batch", "noise", 200_000, 32, 30, 10, FASTERSOM),
    "colors-example": Work(
        "online", *_COLORS, 40, 100, ("kohonen",), example=ROOT / "configs" / "colors.yaml"
    ),
}

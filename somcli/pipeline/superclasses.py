"""A run's superclasses: finding them, and the files that follow from them."""

from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from somcli.analysis.profiles import Profile
from somcli.analysis.superclass_result import ScreeRow, Superclasses
from somcli.archives import open_archive, save_archive
from somcli.config.superclass import Superclass
from somcli.model import Model
from somcli.view import MapView

FILE = "superclasses.npz"
_ARRAYS = ("labels", "silhouettes", "linkage", "leaves")


@dataclass(frozen=True)
class Grouping:
    asked: Superclass
    found: Superclasses

    @classmethod
    def find(cls, model: Model, hits: np.ndarray, asked: Superclass) -> Self:
        from somcli.analysis.superclasses import find_superclasses

        found = find_superclasses(model.weights, model.values, hits, model.grid, **dict(asked))
        return cls(asked, found)

    @property
    def resolved(self) -> Superclass:
        """With k as a number, unless `auto` treated empty units as a number would not."""
        from somcli.analysis.superclasses import EMPTY_UNITS_NOTE

        if EMPTY_UNITS_NOTE in self.found.notes:
            return self.asked
        return self.asked.model_copy(update={"k": self.found.k})

    def save(self, path: Path) -> None:
        found = asdict(replace(self.found, scree=()))
        arrays = {name: found.pop(name) for name in _ARRAYS}
        found["scree"] = [astuple(row) for row in self.found.scree]
        save_archive(path, arrays, {"asked": self.asked.model_dump(), "found": found})

    @classmethod
    def load(cls, path: Path) -> Self:
        with open_archive(path) as (arrays, meta):
            found = meta["found"] | {name: arrays.get(name) for name in _ARRAYS}
            found["scree"] = tuple(ScreeRow(*row) for row in found["scree"])
            found["notes"] = tuple(found["notes"])
            return cls(Superclass.model_validate(meta["asked"]), Superclasses(**found))


def standouts_text(profile: Profile, view: MapView) -> str:
    return "; ".join(f"{view.columns.names[at]} {size:+.2f} sd" for at, size in profile.standouts)


def profile_table(view: MapView) -> dict[str, Any]:
    """The columns of superclasses.csv."""
    found = view.profiles
    table: dict[str, Any] = {
        name: np.array([getattr(profile, name) for profile in found])
        for name in ("superclass", "units", "rows")
    }
    table["stands_out"] = np.array([standouts_text(profile, view) for profile in found], object)
    if view.labels:
        table["labels"] = np.array([view.label_mix(profile) for profile in found], object)
    means = np.array([profile.means for profile in found])
    return table | {f"mean_{name}": means[:, at] for at, name in enumerate(view.columns.names)}

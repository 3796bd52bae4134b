"""A run's superclasses: finding them, and the files that follow from them."""

from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from somcli.analysis.profiles import Profile, superclass_medians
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


def standouts_text(profile: Profile) -> str:
    return "; ".join(standout.text for standout in profile.standouts)


def profile_table(view: MapView) -> dict[str, Any]:
    """The columns of superclasses.csv."""
    found, profiles, stats = view.superclasses, view.profiles, view.profiled.stats
    assert found
    table: dict[str, Any] = {
        name: np.array([getattr(profile, name) for profile in profiles])
        for name in ("superclass", "units", "rows")
    }
    table["stands_out"] = np.array([standouts_text(profile) for profile in profiles], object)
    if view.labels:
        table["labels"] = np.array([view.label_mix(profile) for profile in profiles], object)
    means = dict(zip(stats.names, np.array([each.means for each in profiles]).T, strict=True))
    table |= {f"mean_{name}": means[name] for name in view.columns.names}
    if view.described:
        for name, is_level in zip(
            view.described.stats.names, view.described.stats.is_level, strict=True
        ):
            table[f"{'share' if is_level else 'mean'}_{name}"] = means[name]
    table["name"] = np.array(found.names or [None] * found.k, object)
    medians = superclass_medians(found.labels, view.profiled)
    for at in np.flatnonzero(~stats.is_level):
        table[f"median_{stats.names[at]}"] = medians[:, at]
    unknown = np.full(found.k, np.nan)
    table["patches"] = unknown if found.patches is None else found.patches
    table["stability"] = unknown if found.stability is None else found.stability
    return table

"""A run's superclasses: finding, naming and merging them, and the files that follow."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from somcli.analysis.profiles import Profile, superclass_medians
from somcli.analysis.superclass_result import ScreeRow, Superclasses
from somcli.archives import open_archive, save_archive
from somcli.config.superclass import Superclass
from somcli.model import Model
from somcli.pipeline.companions import Companions
from somcli.view import MapView

FILE = "superclasses.npz"
_ARRAYS = ("labels", "silhouettes", "linkage", "leaves", "stability", "patches")


@dataclass(frozen=True)
class Grouping:
    asked: Superclass
    found: Superclasses

    @classmethod
    def find(
        cls, model: Model, hits: np.ndarray, asked: Superclass, companions: Companions | None = None
    ) -> Self:
        """`companions` is None for a run from before they were stored."""
        from somcli.analysis.superclasses import find_superclasses

        found = find_superclasses(
            model.weights,
            model.values,
            hits,
            model.grid,
            method=asked.method,
            distance=asked.distance,
            k=asked.k,
            max_k=asked.largest_k,
        )
        plain = cls(asked.model_copy(update={"merge": (), "names": {}}), found)
        return plain.revised({}, asked.merge, model, companions).revised(
            asked.names, (), model, companions
        )

    @property
    def resolved(self) -> Superclass:
        """The settings that give these superclasses again, for the run's config."""
        k = self.found.k if self.asked.k == "auto" else self.asked.k
        return self.asked.model_copy(update={"k": k, "max_k": self.asked.largest_k})

    def regrouped(
        self, model: Model, hits: np.ndarray, asked: Superclass, companions: Companions | None
    ) -> Self:
        """Found with other settings. Names and merges stay if they mean what they did."""
        return self.find(model, hits, asked, companions)

    def revised(
        self,
        names: Mapping[int, str],
        merges: Sequence[Sequence[int]],
        model: Model,
        companions: Companions | None,
    ) -> Self:
        """Named, and then merged. All numbers are today's, and an empty name removes one."""
        if not names and not merges:
            return self
        named = dict(sorted({**self.asked.names, **names}.items()))
        named = {number: name.strip() for number, name in named.items() if name.strip()}
        found = replace(self.found, names=tuple(named.get(n + 1) for n in range(self.found.k)))
        return type(self)(self.resolved.model_copy(update={"names": named}), found)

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
            found |= {name: tuple(found.get(name, ())) for name in ("notes", "names")}
            return cls(Superclass.model_validate(meta["asked"]), Superclasses(**found))


def summary_lines(view: MapView) -> list[str]:
    """The answer in a few lines: how many groups, how large, and how far to trust them."""
    found = view.superclasses
    assert found
    sizes = ", ".join(f"{profile.rows:,}" for profile in view.profiles)
    return [f"{found.k} by {found.method}, of {sizes} rows", found.reason]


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


def scree_of(
    model: Model, hits: np.ndarray, asked: Superclass, companions: Companions | None
) -> tuple[ScreeRow, ...]:
    return Grouping.find(model, hits, asked.model_copy(update={"k": 1}), companions).found.scree

"""A run's superclasses: finding, judging, naming and merging them."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from somcli.archives import open_archive, save_archive
from somcli.config.schema import Superclass, check_merges, check_names
from somcli.errors import InputError
from somcli.superclasses import stability
from somcli.superclasses.auto import LinkedMap
from somcli.superclasses.companions import Companions
from somcli.superclasses.named import find_superclasses, points_for
from somcli.superclasses.partitions import by_lowest_unit, partition, stand_ins
from somcli.superclasses.result import DIVISION, ScreeRow, Superclasses, TrainedMap
from somcli.superclasses.scree import Scorer

GROUPING_FILE = "superclasses.npz"
_ARRAYS = ("labels", "silhouettes", "linkage", "leaves", "stability", "patches")
NAMES_WENT = "The superclasses changed, so their names and merges went."
Merges = Sequence[Sequence[int]]


def fingerprint(model: TrainedMap, labels: np.ndarray) -> str:
    """Identify groups by their units and by where those lie, as another map may be cut alike."""
    digest = hashlib.sha256()
    for numbers in (labels, model.weights, model.encoding.offset, model.encoding.scale):
        # Stored runs hold both -0 and 1e-40 in place of 0.
        digest.update(np.where(np.abs(numbers) < 1e-8, 0, numbers).astype("<f8").tobytes())
    return digest.hexdigest()[:16]


@dataclass(frozen=True)
class Grouping:
    asked: Superclass
    found: Superclasses

    @property
    def resolved(self) -> Superclass:
        """The settings that give these superclasses again, for the run's config."""
        return self.pinned.model_copy(update={"max_k": self.asked.largest_k})

    @property
    def pinned(self) -> Superclass:
        k = self.found.k if self.asked.k == "auto" else self.asked.k
        return self.asked.model_copy(update={"k": k, "fill_empty": self.found.fill_empty})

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


@dataclass(frozen=True)
class Grouper:
    """Finds, names and merges the superclasses of one map."""

    model: TrainedMap
    hits: np.ndarray
    companions: Companions | None
    """None for a run of format 1."""

    def find(self, asked: Superclass) -> Grouping:
        """Cluster, merge and name. What was given to other groups goes, with a note."""
        plain = asked.model_copy(update={"merge": (), "names": {}, "given_to": None})
        grouping = self._judged(Grouping(plain, self._clustered(plain)))
        found, merges = grouping.found, asked.merge
        if asked.given_to:
            if any(number > found.k for merge in merges for number in merge):
                merges = ()
            merged = _renumbering(merges, found.k)[found.labels - 1]
            if fingerprint(self.model, merged) != asked.given_to:
                return replace(grouping, found=replace(found, notes=(*found.notes, NAMES_WENT)))
        return self.revised(self.revised(grouping, {}, merges), asked.names, ())

    def regrouped(self, before: Grouping, asked: Superclass, *, keep_merges: bool) -> Grouping:
        """Find groups with other settings. Names and merges stay if the groups do."""
        old = before.asked
        if not (old.names or old.merge):
            return self.find(asked)
        given_to = fingerprint(self.model, before.found.labels)
        merge = old.merge if keep_merges else ()
        given = {"names": old.names, "merge": merge, "given_to": given_to}
        return self.find(asked.model_copy(update=given))

    def revised(self, grouping: Grouping, names: Mapping[int, str], merges: Merges) -> Grouping:
        """Named, and then merged. All numbers are today's, and an empty name removes one."""
        if not names and not merges:
            return grouping
        asked, found = grouping.pinned, grouping.found
        named = {n: name.strip() for n, name in {**asked.names, **names}.items() if name.strip()}
        try:
            check_merges(merges, found.k)
            check_names({n: named.get(n, f"#{n}") for n in {*named, *names}}, found.k)
        except ValueError as error:
            raise InputError(str(error)) from None
        if merges:
            into = _renumbering(merges, found.k)
            # Of several names, that of the lowest number stays.
            named = {int(into[n - 1]): named[n] for n in sorted(named, reverse=True)}
            overall = into[_renumbering(asked.merge, int(asked.k)) - 1]
            sets = ((np.flatnonzero(overall == n) + 1).tolist() for n in range(1, into.max() + 1))
            asked = asked.model_copy(update={"merge": tuple(tuple(s) for s in sets if len(s) > 1)})
            found = self._judged(self._merged(Grouping(asked, found), into)).found
        titles = tuple(named.get(n + 1) for n in range(found.k)) if named else ()
        given_to = fingerprint(self.model, found.labels) if named or asked.merge else None
        asked = asked.model_copy(
            update={"names": dict(sorted(named.items())), "given_to": given_to}
        )
        return Grouping(asked, replace(found, names=titles))

    def scree(self, asked: Superclass) -> tuple[ScreeRow, ...]:
        return self._clustered(asked.model_copy(update={"k": 1})).scree

    @cached_property
    def _linked(self) -> LinkedMap:
        if self.companions is None:
            raise InputError(
                "method auto needs the links between rows, which this run is too old to hold; "
                "name another method, such as ward, or train again"
            )
        return LinkedMap(self.model.weights, self.hits, self.model.grid, self.companions)

    def _clustered(self, asked: Superclass) -> Superclasses:
        if asked.method == "auto":
            return self._linked.superclasses(asked.k, asked.largest_k)
        return find_superclasses(
            self.model.weights,
            self.model.values,
            self.hits,
            self.model.grid,
            method=asked.method,
            distance=asked.distance,
            k=asked.k,
            max_k=asked.largest_k,
            fill_empty=asked.fill_empty,
        )

    def _merged(self, grouping: Grouping, into: np.ndarray) -> Grouping:
        labels, k = into[grouping.found.labels - 1], int(into.max())
        found = replace(
            grouping.found,
            k=k,
            labels=labels,
            silhouettes=Scorer(self.model.weights).unit_silhouettes(labels),
            reason=f"{grouping.asked.k} superclasses were merged into {k}.",
            runner_up=None,
        )
        return replace(grouping, found=found)

    def _judged(self, grouping: Grouping) -> Grouping:
        """With patches, and stability and a verdict if the run holds what they take."""
        labels, companions = grouping.found.labels, self.companions
        found = replace(grouping.found, patches=stability.patches(labels, self.model.grid))
        if companions:
            again = self._found_again(grouping.pinned, companions)
            if grouping.asked.merge:
                merged = np.bincount(_renumbering(grouping.asked.merge, int(grouping.asked.k))) > 1
                again = stability.merged_alike(labels, merged, companions, again)
            stable = stability.stability(labels, companions, again).round(3)
            verdict = DIVISION
            if self._linked.has_groups(int(grouping.pinned.k) if found.method == "auto" else None):
                verdict = stability.verdict(labels, stable, companions)
            found = replace(found, stability=stable, verdict=verdict if found.k > 1 else None)
        return replace(grouping, found=found)

    def _found_again(self, asked: Superclass, companions: Companions) -> list[np.ndarray]:
        k, grid, again = int(asked.k), self.model.grid, []
        if k == 1:
            return [np.ones(grid.n_units, np.intp) for _ in companions.draws]
        if asked.method == "auto":
            return self._linked.found_again(k)
        for draw in companions.draws:
            values = np.maximum(self.model.encoding.to_original(draw.weights), 0)
            points = points_for(draw.weights, values, asked.distance)
            if asked.fill_empty:
                points = points[stand_ins(draw.weights, draw.hits)]
            again.append(partition(points, grid, asked.method, asked.distance, [k]).labels[k])
        return again


def _renumbering(merges: Merges, k: int) -> np.ndarray:
    """(k,) each superclass's number after the merges."""
    lowest = np.arange(k)
    for merge in merges:
        lowest[np.array(merge) - 1] = min(merge) - 1
    return by_lowest_unit(lowest)

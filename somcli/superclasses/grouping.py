"""A run's superclasses are found, split, merged, named and judged here."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, astuple, dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np

from somcli.archives import open_archive, save_archive
from somcli.config.schema import Superclass, check_merges, check_names, check_numbers
from somcli.core.grid import connected_patches
from somcli.errors import InputError
from somcli.superclasses.clustering import EMPTY_UNIT, Scorer, Units, find_superclasses
from somcli.superclasses.companions import Companions, HalfMap
from somcli.superclasses.partitions import by_lowest_unit
from somcli.superclasses.result import Earlier, ScreeRow, Superclasses, TrainedMap

GROUPING_FILE = "superclasses.npz"
_ARRAYS = ("labels", "silhouettes", "linkage", "leaves", "stability", "patches")
NAMES_WENT = "The superclasses changed, so their names and merges went."
GIVEN = ("split", "merge", "numbers", "last_number", "names", "given_to")
"""These settings belong to particular groups."""
SOME_WENT = "The superclasses changed, so only names from the earlier run stay."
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
    """These are in the order in which they were found, whatever their numbers."""

    @property
    def numbers(self) -> tuple[int, ...]:
        return self.asked.numbers or self.found.numbers

    @property
    def last_number(self) -> int:
        return max(self.asked.last_number or 0, *self.numbers)

    @property
    def shown(self) -> Superclasses:
        """Return the superclasses as users see them, in the order of their numbers."""
        found, order = self.found, np.argsort(self.numbers)
        return replace(
            found,
            labels=order.argsort()[found.labels - 1] + 1,
            names=found.names and tuple(found.names[at] for at in order),
            stability=None if found.stability is None else found.stability[order],
            patches=None if found.patches is None else found.patches[order],
            renumbered=tuple(sorted(self.asked.numbers)),
        )

    @property
    def resolved(self) -> Superclass:
        """Return the settings that give these superclasses again, for the run's config."""
        return self.pinned.updated(max_k=self.asked.largest_k)

    @property
    def pinned(self) -> Superclass:
        k = self.found.k if self.asked.k == "auto" else self.asked.k
        return self.asked.updated(k=k, fill_empty=self.found.fill_empty)

    def with_asked(self, **changes: Any) -> Self:
        return replace(self, asked=self.pinned.updated(**changes))

    def with_found(self, **changes: Any) -> Self:
        return replace(self, found=replace(self.found, **changes))

    def save(self, path: Path) -> None:
        found = asdict(self.found)
        found["scree"] = [astuple(row) for row in self.found.scree]
        arrays = {name: found.pop(name) for name in _ARRAYS}
        del found["renumbered"]
        meta = {"asked": self.asked.model_dump(), "found": found}
        if earlier := found.pop("earlier"):
            arrays |= {f"earlier_{name}": earlier.pop(name) for name in ("counts", "mass")}
            meta["earlier"] = earlier
        save_archive(path, arrays, meta)

    @classmethod
    def load(cls, path: Path) -> Self:
        with open_archive(path) as (arrays, meta):
            found = meta["found"] | {name: arrays.get(name) for name in _ARRAYS}
            found["scree"] = tuple(ScreeRow(*row) for row in found["scree"])
            found |= {name: tuple(found.get(name, ())) for name in ("notes", "names", "suggested")}
            if earlier := meta.get("earlier"):
                earlier |= {name: arrays[f"earlier_{name}"] for name in ("counts", "mass")}
                found["earlier"] = Earlier(**earlier)
            return cls(Superclass.model_validate(meta["asked"]), Superclasses(**found))


@dataclass(frozen=True)
class Grouper:
    """A grouper finds the superclasses of one map. It splits, merges, numbers and then names."""

    model: TrainedMap
    hits: np.ndarray
    companions: Companions | None
    """A run of format 1 has none."""

    def find(self, asked: Superclass) -> Grouping:
        """Cluster, split, merge and name. What was given to other groups goes, with a note."""
        plain = Superclass.model_validate(asked.model_dump(exclude={*GIVEN, "follow"}))
        grouping = self._judged(Grouping(plain, self.clustered(plain)))
        try:
            merged = self.revised(self.split(grouping, asked.split), {}, asked.merge)
            if not asked.given_to or asked.given_to == fingerprint(self.model, merged.found.labels):
                if asked.follow and not asked.given_to:  # The names wait for their numbers.
                    return merged
                if asked.numbers and len(asked.numbers) != merged.found.k:
                    raise InputError(f"superclass.numbers must list {merged.found.k} numbers")
                if asked.numbers:
                    merged = self._numbered(merged, asked.numbers, asked.last_number or 0, {})
                return self.revised(merged, asked.names, ())
        except InputError:  # The numbers of other groups need not even fit these.
            if not asked.given_to:
                raise
        return grouping.with_found(notes=(*grouping.found.notes, NAMES_WENT))

    def regrouped(self, before: Grouping, asked: Superclass, *, keep_edits: bool) -> Grouping:
        """Find groups with other settings. Names, splits and merges stay if the groups do."""
        old, earlier = before.asked, before.found.earlier
        if not (old.names or old.split or old.merge or old.numbers):
            return self.find(asked)
        given = {key: getattr(old, key) for key in GIVEN}
        given["given_to"] = fingerprint(self.model, before.found.labels)
        edits = {} if keep_edits else {"split": (), "merge": ()}
        grouping = self.find(asked.updated(**given | edits))
        if earlier and not grouping.asked.numbers:
            again = self.followed(grouping, replace(earlier, last_number=before.last_number))
            if not {*old.names.values()} <= {*again.asked.names.values()}:
                return again.with_found(notes=(*again.found.notes, SOME_WENT))
            return again
        return grouping.with_found(earlier=earlier)

    def followed(self, grouping: Grouping, earlier: Earlier) -> Grouping:
        """Give each group the number and name of the one that it continues, or a new number."""
        found, unused = grouping.found, count(earlier.last_number + 1)
        olds = earlier.continued(found.labels)
        numbers = [earlier.numbers[olds[n]] if n in olds else next(unused) for n in range(found.k)]
        names = {earlier.numbers[at]: name for at in olds.values() if (name := earlier.names[at])}
        notes = tuple(note for note in found.notes if note not in (NAMES_WENT, SOME_WENT))
        grouping = grouping.with_found(notes=notes, earlier=earlier)
        return self._numbered(grouping, numbers, earlier.last_number, names)

    def split(self, grouping: Grouping, numbers: Sequence[int]) -> Grouping:
        """Divide these superclasses in turn. Of a merged one, the largest part is divided."""
        if not numbers:
            return grouping
        asked, labels = grouping.pinned, grouping.found.labels
        units = self._units(asked)
        parts = units.partitions(asked, [int(asked.k)]).labels[int(asked.k)]
        for number in asked.split:
            with suppress(InputError):
                parts = units.split(parts, number)
        if not np.array_equal(_renumbering(asked.merge, asked.parts)[parts - 1], labels):
            # The method of an earlier release found these groups.
            parts, units = labels, replace(units, tree=None)
        known, unused = list(grouping.numbers), count(grouping.last_number + 1)
        for number in numbers:
            check_numbers("split", [number], known)
            own = labels == known.index(number) + 1
            known.append(next(unused))
            part = int(np.bincount(parts, (self.hits + EMPTY_UNIT) * own).argmax())
            parts = units.split(parts, part)
            labels = np.where(parts == parts.max(), labels.max() + 1, labels)
            grouping = grouping.with_asked(split=(*grouping.asked.split, part))
        grouping = self._relabelled(grouping, labels)
        return self._numbered(grouping, known if asked.numbers else (), 0, asked.names)

    def revised(self, grouping: Grouping, names: Mapping[int, str], merges: Merges) -> Grouping:
        """Name, and then merge. All numbers are today's, and an empty name removes one."""
        if not names and not merges:
            return grouping
        asked, found, known = grouping.pinned, grouping.found, grouping.numbers
        numbers, last = list(asked.numbers), grouping.last_number
        named = {n: name.strip() for n, name in {**asked.names, **names}.items() if name.strip()}
        check_merges(merges, known)
        check_names({n: named.get(n, f"#{n}") for n in {*named, *names}}, known)
        if merges:
            into = _renumbering([[known.index(n) + 1 for n in each] for each in merges], found.k)
            if numbers:
                numbers = [int(np.array(known)[into == n].min()) for n in np.unique(into)]
            now = dict(zip(known, np.array(numbers or known)[into - 1].tolist(), strict=True))
            # Of several names, that of the lowest number stays.
            named = {now[n]: named[n] for n in sorted(named, reverse=True)}
            overall = into[_renumbering(asked.merge, asked.parts) - 1]
            sets = ((np.flatnonzero(overall == n) + 1).tolist() for n in range(1, into.max() + 1))
            grouping = grouping.with_asked(merge=tuple(tuple(s) for s in sets if len(s) > 1))
            grouping = self._relabelled(grouping, into[found.labels - 1])
        return self._numbered(grouping, numbers, last, named)

    def clustered(self, asked: Superclass) -> Superclasses:
        if asked.method == "auto" and self.companions is None:
            raise InputError(
                "method auto needs the links between rows, which this run is too old to hold; "
                "name another method, such as ward, or train again"
            )
        levels = self.companions.levels if self.companions and asked.method == "auto" else None
        return find_superclasses(self._units(asked), asked, self._scorer, levels)

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.model.weights)

    def _units(self, asked: Superclass) -> Units:
        tree = self.companions.levels.tree if self.companions and asked.method == "auto" else None
        return Units(self.model.grid, self.model.weights, self.model.values, self.hits, tree)

    def _numbered(
        self, grouping: Grouping, numbers: Sequence[int], last: int, names: Mapping[int, str]
    ) -> Grouping:
        """Set the numbers and names, and tie all that was given to these very groups."""
        asked, found = grouping.asked, grouping.found
        edited = names or numbers or asked.split or asked.merge
        listed = tuple(map(names.get, numbers or found.numbers)) if names else ()
        return grouping.with_found(names=listed).with_asked(
            numbers=tuple(numbers),
            last_number=max(last, *numbers) if numbers else None,
            names=dict(sorted(names.items())),
            given_to=fingerprint(self.model, found.labels) if edited else None,
        )

    def _relabelled(self, grouping: Grouping, labels: np.ndarray) -> Grouping:
        asked, k = grouping.asked, int(labels.max())
        how = " and ".join(["split"] * bool(asked.split) + ["merged"] * bool(asked.merge))
        reason = f"{asked.k} superclasses were {how} into {k}."
        grouping = grouping.with_found(k=k, labels=labels, reason=reason, runner_up=None)
        return self._judged(grouping.with_found(silhouettes=self._scorer.unit_silhouettes(labels)))

    def _judged(self, grouping: Grouping) -> Grouping:
        """Add the patches, and the stability and a verdict if the run holds what they take."""
        labels, companions = grouping.found.labels, self.companions
        patches = np.unique(connected_patches(labels, self.model.grid.neighbors))
        grouping = grouping.with_found(patches=np.bincount(labels[patches] - 1))
        if not companions:
            return grouping
        again = [self._found_again(grouping, companions, half) for half in companions.halves]
        stability = companions.stability(labels, again)
        verdict = companions.verdict(labels, stability) if labels.max() > 1 else None
        return grouping.with_found(stability=stability, verdict=verdict)

    def _found_again(self, grouping: Grouping, companions: Companions, half: HalfMap) -> np.ndarray:
        """Return the groups of a half's map, split and merged where they match those that were."""
        asked, labels, k = grouping.pinned, grouping.found.labels, int(grouping.pinned.k)
        values = self.model.encoding.to_original(half.weights)
        hits = np.bincount(half.units, minlength=len(values))
        tree = half.tree if asked.method == "auto" else None
        units = Units(self.model.grid, half.weights, values, hits, tree)
        theirs = units.partitions(asked, [k]).labels[k]
        into = _renumbering(asked.merge, asked.parts)
        for born in into[k:]:
            home = int(companions.overlaps(labels, half, theirs)[born - 1].argmax()) + 1
            with suppress(InputError):  # On this map, the group may lie on one unit.
                theirs = units.split(theirs, home)
        homes = companions.overlaps(labels, half, theirs).argmax(axis=0)[theirs - 1] + 1
        return np.where(np.bincount(into)[homes] > 1, theirs.max() + homes, theirs)


def _renumbering(merges: Merges, k: int) -> np.ndarray:
    """Return the number of each of k superclasses after the merges."""
    lowest = np.arange(k)
    for merge in merges:
        lowest[np.array(merge) - 1] = min(merge) - 1
    return by_lowest_unit(lowest)

"""`som contrast` tests the groups' shares of the superclasses. A group, never a row, is a case."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy import optimize, special, stats

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats.data_file import find_files
from somcli.formats.names import folded, listing
from somcli.formats.registry import open_source
from somcli.tables.labels import Spelling, note_lookalikes
from somcli.types import FilePath
from somcli.view import Contrast, MapView

_NUMBER = re.compile(r"[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]{1,2})?")
_NO_VARIANCE = 1e-12
_MOST_IN_A_TREND = 3000  # Sen's slope compares every two groups.

Line = tuple[str | None, str | None]
"""A group has a condition and a pair. Either is None if it is blank."""


def contrast(
    view: MapView, by: str, sheet: FilePath | None, paired: str | None, note: Callable[[str], None]
) -> Contrast:
    if not (groups := view.groups) or not groups.names:
        raise InputError("contrast compares groups of rows; set data.group, and train again")
    if not view.superclasses or view.superclasses.k < 2:
        raise InputError("contrast needs at least two superclasses; use som superclass with --k")
    if sheet is not None:
        lines = _read_sheet(Path(sheet), groups.names, by, paired)
    elif paired or folded(by) != folded(groups.column):
        raise InputError(
            f"the run knows its groups only by {groups.column!r}; give a sheet that names them in "
            f"its first column, and has the column {paired or by!r}"
        )
    else:
        lines = {at: (name, "") for at, name in enumerate(groups.names)}
    kept = [at for at, line in lines.items() if None not in line and groups.mass[at].any()]
    if left := [groups.names[at] for at in sorted(lines.keys() - kept)]:
        note(f"left out, for a blank in the sheet or for lack of rows: {listing(left)}")
    conditions, pairs = ([str(lines[at][side]) for at in kept] for side in (0, 1))
    members = view.superclasses.unit_numbers[:, None] == view.superclasses.numbers
    mass = groups.mass[kept] @ members
    shares = mass / mass.sum(axis=1, keepdims=True)

    levels = list(dict.fromkeys(conditions))
    if is_number := all(map(_NUMBER.fullmatch, levels)):
        levels.sort(key=float)
    pair_codes = np.unique(pairs, return_inverse=True)[1]
    if is_number and len(levels) > 2 and not paired:
        if len(kept) > _MOST_IN_A_TREND:
            raise InputError(f"a trend takes at most {_MOST_IN_A_TREND:,} groups; use larger ones")
        levels, places = [], np.array(conditions, float)
        effects = np.array([stats.theilslopes(own, places).slope for own in shares.T])
        # A constant share has no tau.
        p = np.nan_to_num([stats.kendalltau(places, own).pvalue for own in shares.T], nan=1)
        means = shares.mean(axis=0, keepdims=True)
    else:
        note_lookalikes(levels, f"the levels of {by!r}", note)
        _check_design(by, conditions, pairs if paired else [])
        places = np.array([levels.index(condition) for condition in conditions])
        counts = shares * groups.counts[kept].sum(axis=1, keepdims=True)
        (effects, p), means = compare_levels(counts, places, pair_codes), _means_by(places, shares)
    q = stats.false_discovery_control(p)
    return Contrast(by, paired, tuple(levels), places, pair_codes, shares, means, effects, p, q)


def _check_design(by: str, conditions: list[str], pairs: list[str]) -> None:
    sizes, seen = Counter(conditions), Counter(zip(pairs, conditions, strict=False))
    if len(sizes) < 2:
        raise InputError(f"{by!r} has fewer than two levels among the run's groups")
    if alone := [level for level, size in sizes.items() if size < 2]:
        raise InputError(
            f"{by!r} has only one sample of {listing(alone)}; each condition needs at least two"
        )
    for pair in dict.fromkeys(pairs):
        if odd := [level for level in sizes if seen[pair, level] != 1]:
            raise InputError(
                f"the pair {pair!r} has {seen[pair, odd[0]]} samples of {odd[0]!r}; each pair "
                "needs one of every condition, and a blank condition leaves a sample out"
            )


def _read_sheet(path: Path, groups: Sequence[str], by: str, paired: str | None) -> dict[int, Line]:
    """Return the line of each group by the group's index, in the order of the sheet."""
    source = open_source(find_files([path])[0], Data(path=(path,), header=True), None)
    require = source.lookup.require
    columns = [0, require(by, "is to hold the conditions")]
    columns.append(require(paired, "is to hold the pairs") if paired else 0)
    spelling = Spelling.of((), source.number_format.decimal, keeps_na=False)
    lines: dict[str, Line] = {}
    for block in source.blocks(sorted(set(columns))):
        cells = (spelling.canonical(block.column(at)).to_pylist() for at in columns)
        for name, condition, pair in zip(*cells, strict=True):
            line = condition, pair if paired else ""
            if name and lines.setdefault(name, line) != line:
                raise InputError(f"{source.name} has lines for {name!r} that differ; keep one")
    found: dict[str, int] = {}
    for key in (str, folded, _stem):  # A looser match counts only where it is the only one.
        free = {at: key(groups[at]) for at in set(range(len(groups))).difference(found.values())}
        names = {name: key(name) for name in lines if name not in found}
        ours, theirs = Counter(free.values()), Counter(names.values())
        index = {text: at for at, text in free.items() if ours[text] == theirs[text] == 1}
        found |= {name: index[text] for name, text in names.items() if text in index}
    if lacking := [groups[at] for at in sorted(set(range(len(groups))) - set(found.values()))]:
        raise InputError(
            f"{source.name} has no line for {listing(lacking)}; name each of the run's groups in "
            f"its first column, {source.names[0]!r}, with a blank condition to leave one out"
        )
    return {found[name]: line for name, line in lines.items() if name in found}


def _stem(name: str) -> str:
    """Return a name without folders, the suffix of a data file, or leading zeros."""
    name = re.split(r"[/\\]", folded(name))[-1]
    return re.sub(r"\.(fcs|lmd|[ct]sv|txt|parquet|xlsx|nc|tiff?)(\.gz)?$", "", name).lstrip("0")


def compare_levels(
    counts: np.ndarray, levels: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's log odds ratio and p value, as propeller does (Phipson et al., 2022).

    `counts` is (samples, superclasses). `levels` and `pairs` number the samples from 0, and each
    pair has every level. Unpaired samples all have pair 0.
    """
    # Equal additions would make a rare superclass look commoner in the smaller samples.
    sizes = counts.sum(axis=1, keepdims=True)
    padded = counts + 0.5 * sizes / sizes.mean()
    logits = special.logit(padded / padded.sum(axis=1, keepdims=True))
    within = logits - _means_by(pairs, logits)[pairs]
    means = _means_by(levels, within)
    between = len(means) - 1
    freedom = len(counts) - between - (pairs.max() + 1)
    variances = ((within - means[levels]) ** 2).sum(axis=0) / freedom
    variances, freedom = _moderated(np.maximum(variances, _NO_VARIANCE), freedom)
    ratios = (means[levels] ** 2).sum(axis=0) / between / variances
    effects = means[1] - means[0] if between == 1 else np.ptp(means, axis=0)
    return effects, stats.f.sf(ratios, between, freedom)


def _means_by(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.array([values[codes == code].mean(axis=0) for code in range(codes.max() + 1)])


def _moderated(variances: np.ndarray, freedom: float) -> tuple[np.ndarray, float]:
    """Draw the variances together (Smyth, 2004), and return them with their degrees of freedom."""
    varying = variances[variances > _NO_VARIANCE]
    # Shares add up to 1 and so move together. With few superclasses, a prior that counted the
    # others in full would make p too small.
    most = freedom * (len(varying) - 3)
    if most <= 0:
        return variances, freedom
    logs = np.log(varying) - special.digamma(freedom / 2) + np.log(freedom / 2)
    excess = logs.var(ddof=1) - special.polygamma(1, freedom / 2)
    excess = max(excess, special.polygamma(1, most / 2))
    half = optimize.brentq(lambda half: special.polygamma(1, half) - excess, 1e-3, most)
    prior = np.exp(logs.mean() + special.digamma(half) - np.log(half))
    return (2 * half * prior + freedom * variances) / (2 * half + freedom), 2 * half + freedom

"""New rows are compared with the training rows, by what the run has stored of those."""

from functools import partial, reduce
from typing import Any

import numpy as np
from scipy.special import chdtrc, stdtr

from somcli.analysis.columns import ColumnStats
from somcli.analysis.drift import BLANK, TOP, UNSEEN, Bins
from somcli.analysis.moments import Moments
from somcli.analysis.rounding import rounded
from somcli.core.logarithm import log
from somcli.dataset.blocks import TEST, Block
from somcli.dataset.encoding import Encoder
from somcli.dataset.passes import Passes
from somcli.model import Model
from somcli.number_text import mean_text, percent
from somcli.pipeline.place import Placement
from somcli.view import Summary

_LEAST_PSI = 0.1
_LEAST_DEVIATIONS = 0.25
_FALSE_ALARMS = 0.02
"""All the features' tests share this chance of a false alarm."""
_RARE = 5


def drift(model: Model, summary: Summary, placement: Placement, passes: Passes) -> dict[str, Any]:
    """Return the measures of drift of the placed rows."""
    dataset, stats, n_rows = placement.dataset, summary.features.stats, summary.hits.sum()
    observed = summary.features.with_each_count.counts.sum(axis=0)
    bins = summary.bins or Bins.without_edges(stats, observed, n_rows)
    counts, moments = reduce(
        lambda total, part: (total[0] + part[0], total[1].merged(part[1])),
        passes.map(dataset, partial(_count, bins, model.encoder(dataset))),
    )
    size = placement.totals[TEST].tally.effective_rows
    counts *= size / counts[0].sum()

    gaps = np.where(moments.count > 0, np.abs(moments.mean - stats.mean), 0)
    sizes = np.stack([bins.counts / bins.sampled_share, counts])[..., :UNSEEN].sum(axis=2)
    moved = _means_moved(gaps, stats, moments, np.maximum(sizes, 1))

    features: dict[str, dict[str, Any]] = {}
    firsts = np.unique(model.encoding.sources, return_index=True)[1]
    for columns in np.split(np.arange(len(gaps)), firsts[1:]):
        at = columns[gaps[columns].argmax()]
        before, after = bins.counts[at], counts[at]
        if stats.is_level[at]:
            # Rare levels go with unseen ones, as chance decides which of them training meets.
            common = bins.counts[columns, TOP] >= _RARE
            before, after = (_by_level(each[columns], common) for each in (bins.counts, counts))
        psi, chance = _stability(before, after)
        reshaped = psi >= _LEAST_PSI and chance < _FALSE_ALARMS / 2 / len(firsts)
        features[model.encoding.columns[at][0]] = {
            "psi": psi if summary.bins or stats.is_level[at] else None,
            "drifted": bool(reshaped or moved[columns].any()),
            "missing_share": rounded(counts[at, BLANK] / size),
            "change": _change(stats, moments, at, bins.counts[at], counts[at]),
        }
    known = [each["psi"] for each in features.values() if each["psi"] is not None]
    n_drifted = sum(each["drifted"] for each in features.values())
    psi_of_groups, groups = _superclasses(model, summary, bins, placement, size, n_drifted > 0)
    return {
        "superclass_psi": psi_of_groups,
        "max_feature_psi": max(known, default=None),
        "drifted_features": n_drifted,
        "drift": features,
        "superclasses": groups,
    }


def _count(bins: Bins, encoder: Encoder, block: Block) -> tuple[np.ndarray, Moments]:
    scored = block.tags.splits == TEST
    if encoder.zeros_are_blank:  # Training left such rows out too.
        scored &= ~np.isnan(encoder(block)).all(axis=1)
    members = np.flatnonzero(scored)
    rows, weights = encoder.original(block, members), block.tags.weights_at(members)
    blank = np.isnan(block.values_at(members))[:, encoder.encoding.sources]
    return bins.count(rows, blank, weights), Moments.of(rows, weights)


def _means_moved(
    gaps: np.ndarray, stats: ColumnStats, new: Moments, sizes: np.ndarray
) -> np.ndarray:
    """Say which gaps between the means are large, and by a t-test more than chance."""
    # A constant column may differ by what float32 loses.
    deviation = np.where(stats.deviation > 0, stats.deviation, 1e-6 * np.abs(stats.mean) + 1e-30)
    # Both sides take the larger variance, as few rows of a skewed column mostly show too little.
    errors = np.maximum(deviation, new.deviation) * np.sqrt((1 / sizes).sum(axis=0))
    p = 2 * stdtr(sizes.sum(axis=0) - 1, -gaps / errors)
    return (gaps >= _LEAST_DEVIATIONS * deviation) & (p < _FALSE_ALARMS / 2 / len(p))


def _by_level(counts: np.ndarray, common: np.ndarray) -> np.ndarray:
    rest = counts[~common, TOP].sum() + counts[0, UNSEEN]
    return np.append(counts[common, TOP], [rest, counts[0, BLANK]])


def _change(
    stats: ColumnStats, new: Moments, at: int, before: np.ndarray, after: np.ndarray
) -> str:
    """Word a column's new mean, and any large change in its spread, levels or blanks."""
    is_level, was, now = stats.is_level[at], before / before.sum(), after / after.sum()
    mean, deviation = new.mean[at] if new.count[at] else np.nan, stats.deviation[at]
    means = [mean_text(m, deviation, is_share=is_level) for m in (mean, stats.mean[at])]
    if stats.ordered[at]:
        means = [f"rank {text}" for text in means]
    words = [f"{f'{stats.level(at)} ' if is_level else ''}{means[0]}, was {means[1]}"]
    if not is_level and abs(mean - stats.mean[at]) < _LEAST_DEVIATIONS * deviation:
        spreads = np.sqrt(new.scatter[at] / max(new.count[at] - 1, 1)), deviation
        if max(spreads) > 1.25 * min(spreads):
            words.append("deviation {}, was {}".format(*(mean_text(s, deviation) for s in spreads)))
    for slot, name in ((UNSEEN, "new levels"), (BLANK, "blank")):
        if abs(now[slot] - was[slot]) >= 0.01:
            words.append(f"{name} {percent(now[slot])}, was {percent(was[slot])}")
    return "; ".join(words)


def _superclasses(
    model: Model, summary: Summary, bins: Bins, placement: Placement, size: float, drifted: bool
) -> tuple[float | None, dict[str, Any]]:
    if model.superclasses is None:
        return None, {}
    numbers, places = np.unique(model.superclasses, return_inverse=True)
    masses = summary.mass, placement.totals[TEST].tally.mass
    was, now = (np.bincount(places, each) / each.sum() for each in masses)
    n_trained, groups = bins.counts[0].sum() / bins.sampled_share, {}
    for number, old, new in zip(numbers.tolist(), was, now, strict=True):
        _, p = _stability(np.array([old, 1 - old]) * n_trained, np.array([new, 1 - new]) * size)
        # The groups were drawn around the training rows, so on a small, wide table their shares
        # differ for any new rows. Only a feature's drift shows that the rows have changed.
        moved = drifted and p < 0.05 / len(numbers) and abs(new - old) >= 0.1 * old
        shares = {"share": rounded(new), "training_share": rounded(old)}
        groups[str(number)] = shares | {"drifted": bool(moved)}
    return _stability(was * n_trained, now * size)[0], groups


def _stability(before: np.ndarray, after: np.ndarray) -> tuple[float, float]:
    """Return the population stability index of two sets of counts, and the G-test's p."""
    counts = np.stack([before, after])[:, before + after > 0]
    sizes, n_bins = counts.sum(axis=1, keepdims=True), counts.shape[1]
    pooled = counts.sum(axis=0) / sizes.sum()
    # Half a row for each bin, shared out as all rows are, keeps an empty bin's logarithm finite.
    shares = (counts + pooled * n_bins / 2) / (sizes + n_bins / 2)
    logs = log(shares / pooled)
    psi = ((shares[1] - shares[0]) * (logs[1] - logs[0])).sum()
    g = max(2 * (sizes * shares * logs).sum(), 0)
    return round(float(psi), 6) + 0.0, float(chdtrc(max(n_bins - 1, 1), g))

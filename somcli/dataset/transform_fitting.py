"""The steps of `transform: auto` are chosen here, and any steps are fitted to the training rows."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from somcli.analysis.unit_stats import UnitStats, quantiles
from somcli.config.data import TransformStep
from somcli.core.logarithm import arcsinh
from somcli.dataset.blocks import NO_LEVEL, TRAIN, Block, Dataset
from somcli.dataset.budget import summary_rows
from somcli.dataset.encoding import Encoder, Encoding
from somcli.dataset.passes import Passes
from somcli.dataset.sampling import SCALING_STREAM, choose_rows, rows_at
from somcli.dataset.transforms import Step
from somcli.errors import InputError
from somcli.formats.names import Names
from somcli.tables.patterns import select_features

MOST_SKEWNESS = 2
FEWEST_VALUES = 21
_MOST_KNOTS = 2001
_FLOAT = np.dtype(np.float64)


def transformed_sample(dataset: Dataset, encoding: Encoding, passes: Passes) -> np.ndarray:
    """Sample training rows without the run's seed, so that all seeds share one scaling."""
    numbers = choose_rows(dataset, summary_rows(len(encoding.columns)), (0, SCALING_STREAM))
    return rows_at(passes, dataset, numbers, encoding.encoder(dataset, _FLOAT).transformed)


def steps_for_skew(sample: np.ndarray, encoding: Encoding) -> tuple[TransformStep, ...]:
    """Return an arcsinh step for each column with a long tail that points away from 0."""
    by_cofactor = defaultdict(list)
    blocks = np.array_split(sample, math.ceil(sample.shape[1] / 32), axis=1)  # Each fits the cache.
    skewness = np.concatenate(list(map(_skewness, blocks)))
    for at in np.flatnonzero(~encoding.is_level & (np.abs(skewness) > MOST_SKEWNESS)):
        if cofactor := _cofactor(sample[:, at].astype(np.float64)):
            by_cofactor[cofactor].append(encoding.names[at])
    return tuple(
        TransformStep(apply="arcsinh", cofactor=cofactor, columns=tuple(names))
        for cofactor, names in by_cofactor.items()
    )


def _cofactor(values: np.ndarray) -> float | None:
    """Return where arcsinh should turn from a line to a logarithm, or None if it cannot help."""
    values = values[~np.isnan(values)]
    skewness = _skewness(values[:, None])[0]
    values = values * np.sign(skewness)
    if values.max() <= 0 or len(np.unique(values)) < FEWEST_VALUES:
        return None
    # Values on both sides of 0 stay on the straight part, or one hump would be pulled into two.
    turn = max(np.quantile(values[values > 0], 0.25), -2 * np.quantile(values, 0.05))
    cofactor = float(f"{turn:.0e}")
    tamed = _skewness(arcsinh(values / cofactor)[:, None])[0]
    return cofactor if abs(tamed) < 0.9 * abs(skewness) else None


@np.errstate(all="ignore")
def _skewness(rows: np.ndarray) -> np.ndarray:
    """Return each column's skewness, or NaN for a column without spread."""
    missing = np.isnan(rows)
    count, centred = len(rows) - missing.sum(axis=0), np.array(rows, np.float64, order="C")
    centred[missing] = 0
    centred -= centred.sum(axis=0) / count
    centred[missing] = 0
    powers = centred * centred
    variance = powers.sum(axis=0) / count
    powers *= centred
    return powers.sum(axis=0) / count / (variance * np.sqrt(variance))


def with_steps(
    encoding: Encoding, wanted: Sequence[TransformStep], dataset: Dataset, passes: Passes
) -> Encoding:
    """Each step is fitted to the training rows as the steps before it leave them."""
    for settings in wanted:
        columns = _numeric_columns(settings, encoding)
        step = Step(settings.apply, columns, np.empty((0, len(columns))))
        if settings.apply == "arcsinh":
            step = replace(step, fitted=np.full((1, len(step.columns)), settings.cofactor))
        elif settings.apply in ("clip", "rank"):
            sample = transformed_sample(dataset, encoding, passes).take(step.columns, axis=1)
            knots = np.linspace(0, 1, min(max(len(sample), 2), _MOST_KNOTS))
            shares = np.array(settings.quantiles or (0.01, 0.99))
            fitted = quantiles(sample, knots if settings.apply == "rank" else shares)
            if np.isnan(fitted).any():
                name = encoding.names[step.columns[np.isnan(fitted[0]).argmax()]]
                raise InputError(f"data.transform: {name!r} has too few values to {step.apply}")
            step = replace(step, fitted=fitted)
        elif settings.by:
            step = _with_group_means(step, settings.by, encoding, dataset, passes)
        encoding = replace(encoding, steps=(*encoding.steps, step))
    return encoding


def _numeric_columns(settings: TransformStep, encoding: Encoding) -> np.ndarray:
    named = np.ones(len(encoding.columns), bool)
    if settings.columns is not None:
        features = select_features(encoding.layout, settings.columns, "data.transform")
        named = np.isin(encoding.sources, features)
    for name in encoding.layout.categorical:
        if name in (settings.columns or ()):
            raise InputError(
                f"data.transform: {name!r} is categorical, and {settings.apply} is for numbers; "
                "take it out of the step's columns"
            )
    if not len(columns := np.flatnonzero(named & ~encoding.is_level)):
        raise InputError(f"data.transform: {settings.apply} has no numeric feature to change")
    return columns


def _with_group_means(
    step: Step, by: str, encoding: Encoding, dataset: Dataset, passes: Passes
) -> Step:
    extras = [extra for extra in dataset.extras if extra.role == "by"]
    extra = extras[Names("the data", [e.name for e in extras]).require(by, "data.transform names")]
    levels = dataset.extra_levels[extra]
    work = partial(_group_sums, encoding.encoder(dataset, _FLOAT), extra.name, step.columns)
    total = UnitStats.total(passes.map(dataset, work), len(levels), len(step.columns))
    if not (present := sorted(np.flatnonzero(total.counts.any(axis=1)), key=levels.__getitem__)):
        raise InputError(f"data.transform: no training row has a value of {by!r} to group by")
    groups = tuple(levels[code] for code in present)
    return replace(step, fitted=total.means[present], by=extra.name, groups=groups)


def _group_sums(encoder: Encoder, by: str, columns: np.ndarray, block: Block) -> UnitStats:
    groups = np.where(block.tags.splits == TRAIN, block.tags.by[by], NO_LEVEL)
    return UnitStats.of(groups, encoder.transformed(block).take(columns, axis=1))

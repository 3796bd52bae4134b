"""The columns, their transforms and their scaling are fitted to the training rows."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace
from functools import partial, reduce

import numpy as np

from somcli.analysis.moments import QUARTILES, Moments, UnitStats, quantiles
from somcli.config.data import Data, TransformStep
from somcli.core.logarithm import arcsinh
from somcli.dataset.blocks import BLOCK_CELLS, NO_LEVEL, Block, Dataset
from somcli.dataset.budget import summary_rows
from somcli.dataset.encoding import ColumnKeys, Encoder, Encoding
from somcli.dataset.passes import SCALING_STREAM, Passes, choose_rows, rows_at
from somcli.dataset.transforms import Step
from somcli.dataset.wild_cells import auto_scales, without_lone_ends
from somcli.errors import InputError
from somcli.formats.layout import Layout
from somcli.formats.names import Names
from somcli.tables.roles import select_features

# Squares of these, summed over many columns, must neither overflow nor vanish in float32.
_LARGEST, _SMALLEST = 1e15, 1e-15
_RESCALE = "use data.scale: standard"
_ROUNDING_NOISE = 8 * np.finfo(np.float64).eps
MOST_SKEWNESS = 2
FEWEST_VALUES = 21
_MOST_KNOTS = 2001
_WILD_MARGIN = 4
"""A wild cell is pulled in to this many deviations past the others, so it stays an outlier."""


def with_scaling(
    unscaled: Encoding, moments: Moments, sample: np.ndarray | None, data: Data, metric: str
) -> Encoding:
    """Fit offsets and scales to the transformed `moments`. `auto` and `robust` use `sample`."""
    if not np.isfinite(moments.scatter).all():
        why = "are too large to square; use other units"
        raise _out_of_range(unscaled, moments, ~np.isfinite(moments.scatter), why)
    span, ones = moments.maximum - moments.minimum, np.ones(len(unscaled.columns))
    varies = span > _ROUNDING_NOISE * np.abs(moments.mean)
    sources, is_level, layout = unscaled.sources, unscaled.is_level, unscaled.layout
    if data.scale == "minmax":
        offset, scale = moments.minimum, span
    elif data.scale == "none":
        offset = 0 * ones if metric == "cosine" else _round_centre(moments.mean, span * varies)
        scale = ones
    else:
        offset, scale = moments.mean, moments.deviation
    if sample is not None and data.scale == "auto":
        scale = auto_scales(sample, moments, is_level)
    elif sample is not None:
        _, low, median, high, _ = quantiles(sample, QUARTILES)
        offset = np.where(is_level | np.isnan(median), offset, median)
        scale = np.where(~is_level & (high > low), high - low, scale)
    # Levels share one scale: that of a single 0/1 column, if there are two of them.
    by_spread = data.scale in ("standard", "robust")
    fixed = 0.5**0.5 if data.scale == "auto" else 2**0.5  # Two levels then lie 2 apart, or 1.
    together = np.sqrt(np.bincount(sources, scale**2))[sources] if by_spread else fixed
    scale = np.where(is_level, together * (2**0.5 if metric == "manhattan" else 1), scale * varies)
    scale = np.where(scale > 0, scale, 1) / _feature_weights(data, layout)[sources]
    # A constant that is not taken off still gives a row its direction.
    constant = ~varies & (np.abs(moments.mean - offset) <= span)
    encoding = replace(unscaled, offset=offset, scale=scale, constant=constant)
    encoding = _with_layers(encoding, moments.deviation * varies, data)
    sizes = largest_scaled(encoding, moments)
    if sizes.max() > _LARGEST:
        raise _out_of_range(encoding, moments, sizes > _LARGEST, f"exceed {_LARGEST:g}; {_RESCALE}")
    if 0 < sizes.max() < _SMALLEST:
        why = f"vary by under {_SMALLEST:g}; {_RESCALE}"
        raise _out_of_range(encoding, moments, sizes > 0, why)
    return encoding


def with_wild_cells_clipped(
    encoding: Encoding, moments: Moments, sample: np.ndarray, wild_columns: Iterable[int]
) -> tuple[Encoding, Moments, np.ndarray]:
    """Add a step that pulls in wild cells. Return also the moments and the sample without them."""
    columns = np.array(list(wild_columns))
    sample, fields, is_level = sample.copy(), np.array(astuple(moments)), encoding.is_level[columns]
    sample[:, columns] = without_lone_ends(sample[:, columns], is_level)
    others = Moments.of(sample[:-2, columns])  # The last two rows only repeat the ends.
    fields[:, columns] = astuple(others)
    scale = auto_scales(sample[:, columns], others, is_level)
    # The limits are whole numbers of deviations, so that they give away no row's value.
    below = np.ceil((others.mean - others.minimum) / scale) + _WILD_MARGIN
    above = np.ceil((others.maximum - others.mean) / scale) + _WILD_MARGIN
    step = Step("clip", columns, others.mean + np.stack([-below, above]) * scale)
    return replace(encoding, steps=(*encoding.steps, step)), Moments(*fields), sample


def largest_scaled(encoding: Encoding, moments: Moments) -> np.ndarray:
    ends = encoding.scaled(np.stack([moments.minimum, moments.maximum]))
    return np.where(encoding.constant, 0, np.abs(ends).max(axis=0))


def _with_layers(encoding: Encoding, deviation: np.ndarray, data: Data) -> Encoding:
    """Make each layer's total variance equal to its weight."""
    if not data.layers:
        return encoding
    scale, shares = encoding.scale.copy(), np.ones(len(deviation))
    for name, layer in data.layers.items():
        features = set(encoding.layout.layers[name])
        members = np.array([feature in features for feature, _ in encoding.columns])
        if not (variance := np.square(deviation / scale)[members].sum()):
            raise InputError(f"data.layers.{name}: none of its columns varies; remove the layer")
        scale[members] *= math.sqrt(variance / layer.weight)
        shares[members] = layer.weight / len(np.unique(encoding.sources[members]))
    return replace(encoding, scale=scale, layer_shares=shares)


def _feature_weights(data: Data, layout: Layout) -> np.ndarray:
    """Return the weight that the user gave each feature, times that for the area of its cell."""
    weights = np.ones(len(layout.features))
    for pattern, weight in data.feature_weights.items():
        weights[select_features(layout, [pattern], "data.feature_weights")] = weight
    for field in layout.fields if data.area_weights else ():
        # Rounded, as the last digits of a cosine depend on the system. A pole has almost no area.
        areas = [max(round(math.cos(math.radians(latitude)), 8), 1e-8) for latitude in field.y]
        cells = np.repeat(np.sqrt(areas), len(field.x))
        weights[field.first_feature : field.first_feature + len(cells)] *= cells
    return weights


def _round_centre(mean: np.ndarray, span: np.ndarray) -> np.ndarray:
    """Return a centre near the mean that has few bits, so that subtracting it is exact."""
    step = np.ldexp(1.0, np.frexp(span)[1] - 4)
    return np.where(span > 0, np.rint(mean / step) * step, mean)


def _out_of_range(encoding: Encoding, moments: Moments, bad: np.ndarray, why: str) -> InputError:
    at = int(bad.argmax())
    return InputError(
        f"column {encoding.names[at]}: values from {moments.minimum[at]:g} to "
        f"{moments.maximum[at]:g} {why}, and list any marker of missing values under data.missing"
    )


def find_columns(dataset: Dataset, passes: Passes) -> tuple[ColumnKeys, Moments]:
    """Return each column's feature and level, and its statistics in original units.

    A feature or level that no training row has gets no column.
    """
    features = dataset.table.layout.features
    sizes = {at: len(dataset.levels[n]) for at, n in enumerate(features) if n in dataset.levels}
    moments = Moments.of(np.zeros((0, len(features))))
    level_counts = dict.fromkeys(sizes, np.zeros(1, np.int64))
    for part, counts in passes.map(dataset, partial(_count_and_describe, sizes)):
        moments = moments.merged(part)
        level_counts = {at: level_counts[at] + counts[at] for at in sizes}
    columns: list[tuple[str, str | None]] = []
    statistics = []
    for at, numeric in enumerate(np.column_stack(astuple(moments))):
        if at in sizes:
            levels, counts_here = dataset.levels[features[at]], level_counts[at]
            for code in sorted(np.flatnonzero(counts_here), key=levels.__getitem__):
                columns.append((features[at], levels[code]))
                statistics.append(level_moments(counts_here[code], counts_here.sum(), numeric[0]))
        elif numeric[0]:
            columns.append((features[at], None))
            statistics.append(numeric)
    return tuple(columns), Moments(*np.array(statistics, np.float64).T.copy())


def level_moments(mass: float, total: float, n_rows: float) -> np.ndarray:
    """Return the fields of `Moments` for a 0/1 column, whose ones have this part of the mass."""
    share = mass / total
    return np.array([n_rows, share, mass * (1 - share) * (n_rows / total), share == 1, 1, total])


def column_moments(dataset: Dataset, encoding: Encoding, passes: Passes) -> Moments:
    """Describe the training rows' columns, as the encoding's steps leave them."""
    parts = passes.map(dataset, partial(_block_moments, encoding.encoder(dataset)))
    return reduce(Moments.merged, parts, Moments.of(np.zeros((0, len(encoding.columns)))))


def _count_and_describe(
    sizes: dict[int, int], block: Block
) -> tuple[Moments, dict[int, np.ndarray]]:
    """Describe a block's training rows. `sizes` maps categorical features to their level counts."""
    (rows,) = np.nonzero(block.tags.trains)
    values, weights = block.values_at(rows), block.tags.weights_at(rows)
    counts = {  # Missing cells are counted in one more place, which is cut off.
        at: np.bincount(np.fmin(values[:, at], size).astype(np.intp), weights, size)[:size]
        for at, size in sizes.items()
    }
    return Moments.of(values, weights), counts


def _block_moments(encoder: Encoder, block: Block) -> Moments:
    # Rows that are held out are converted too, so that a bad cell stops the run early.
    trains = block.tags.trains
    return Moments.of(encoder.transformed(block)[trains], block.tags.weights_at(trains))


def transformed_sample(dataset: Dataset, encoding: Encoding, passes: Passes) -> np.ndarray:
    """Sample training rows without the run's seed, so that all seeds share one scaling."""
    most = summary_rows(len(encoding.columns))
    numbers = choose_rows(dataset, most, (0, SCALING_STREAM), weighted=True)
    return rows_at(passes, dataset, numbers, encoding.encoder(dataset).transformed)


def steps_for_skew(sample: np.ndarray, encoding: Encoding) -> tuple[TransformStep, ...]:
    """Return an arcsinh step for each column with a long tail that points away from 0."""
    sample = sample.astype(np.result_type(sample, np.float32), copy=False)  # Bytes hold no NaN.
    by_cofactor, sample = defaultdict(list), without_lone_ends(sample, encoding.is_level)
    skewness = _skewness(sample)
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
    """Return each column's skewness, or 0 for a column without spread."""
    pieces = np.array_split(rows, rows.size // BLOCK_CELLS + 1)  # Whole copies would be slow.
    moments = reduce(Moments.merged, map(Moments.of, pieces))
    scores = ((piece - moments.mean) / np.sqrt(moments.scatter / moments.count) for piece in pieces)
    return reduce(Moments.merged, (Moments.of(z * z * z) for z in scores)).mean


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
    extras = [extra for extra in dataset.table.extras if extra.role == "by"]
    extra = extras[Names("the data", [e.name for e in extras]).require(by, "data.transform names")]
    levels = dataset.extra_levels[extra]
    work = partial(_group_sums, encoding.encoder(dataset), extra.name, step.columns)
    total = UnitStats.total(passes.map(dataset, work), len(levels), len(step.columns))
    if not (present := sorted(np.flatnonzero(total.counts.any(axis=1)), key=levels.__getitem__)):
        raise InputError(f"data.transform: no training row has a value of {by!r} to group by")
    groups = tuple(levels[code] for code in present)
    return replace(step, fitted=total.means[present], by=extra.name, groups=groups)


def _group_sums(encoder: Encoder, by: str, columns: np.ndarray, block: Block) -> UnitStats:
    groups = np.where(block.tags.trains, block.tags.by[by], NO_LEVEL)
    values = encoder.transformed(block).take(columns, axis=1)
    return UnitStats.of(groups, values, block.tags.weights)

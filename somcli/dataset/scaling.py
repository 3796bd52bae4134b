"""Choosing each column's offset and scale from the training rows."""

from dataclasses import astuple

import numpy as np

from somcli.analysis.moments import Moments
from somcli.config.data import Data
from somcli.dataset.blocks import Dataset
from somcli.dataset.encoding import Encoding
from somcli.dataset.splitting import TRAIN
from somcli.errors import InputError, suggestion

# Squares of these, summed over many columns, must neither overflow nor vanish in float32.
_LARGEST, _SMALLEST = 1e15, 1e-15
_RESCALE = "use data.scale: standard"


def fit_encoding(dataset: Dataset, data: Data, metric: str) -> tuple[Encoding, Moments]:
    """The encoding, and its columns' statistics in original units.

    A feature with no value in any training row gets no column.
    """
    columns, moments = _columns(dataset)
    layout, ones = dataset.table.layout, np.ones(len(columns))
    unscaled = Encoding(layout, columns, 0 * ones, ones)
    if not np.isfinite(moments.scatter).all():
        raise _out_of_range(
            unscaled,
            moments,
            ~np.isfinite(moments.scatter),
            "are too large to square; use other units",
        )
    span = moments.maximum - moments.minimum
    if data.scale == "standard":
        offset, scale = moments.mean, moments.deviation
    elif data.scale == "minmax":
        offset, scale = moments.minimum, span
    else:
        offset, scale = (
            (0 * ones if metric == "cosine" else _round_centre(moments.mean, span)),
            ones,
        )
    # Levels share one scale: that of a single 0/1 column, if there are two of them.
    sources, is_level = unscaled.sources, unscaled.is_level
    together = (
        np.sqrt(np.bincount(sources, scale**2))[sources] if data.scale == "standard" else 2**0.5
    )
    scale = np.where(is_level, together * (2**0.5 if metric == "manhattan" else 1), scale)
    scale = np.where(scale > 0, scale, 1) / _feature_weights(data, layout.features)[sources]
    encoding = Encoding(layout, columns, offset, scale)
    sizes = largest_scaled(encoding, moments)
    if sizes.max() > _LARGEST:
        raise _out_of_range(encoding, moments, sizes > _LARGEST, f"exceed {_LARGEST:g}; {_RESCALE}")
    if 0 < sizes.max() < _SMALLEST:
        raise _out_of_range(
            encoding, moments, sizes > 0, f"vary by under {_SMALLEST:g}; {_RESCALE}"
        )
    return encoding, moments


def largest_scaled(encoding: Encoding, moments: Moments) -> np.ndarray:
    return np.abs(encoding.to_scaled(np.stack([moments.minimum, moments.maximum]))).max(axis=0)


def _columns(dataset: Dataset) -> tuple[tuple[tuple[str, str | None], ...], Moments]:
    columns: list[tuple[str, str | None]] = []
    statistics = []
    by_feature = np.column_stack(astuple(dataset.moments))
    for name, numeric in zip(dataset.table.layout.features, by_feature, strict=True):
        if name in dataset.level_counts:
            counts = dataset.level_counts[name]
            for level, count in sorted(zip(dataset.table.levels[name], counts, strict=False)):
                if count:
                    share = count / counts.sum()
                    columns.append((name, level))
                    statistics.append([counts.sum(), share, count * (1 - share), share == 1, 1])
        elif numeric[0]:
            columns.append((name, None))
            statistics.append(numeric)
    assert dataset.split_counts[TRAIN], "every training row has a value, so there is a column"
    return tuple(columns), Moments(*np.array(statistics, np.float64).T.copy())


def _round_centre(mean: np.ndarray, span: np.ndarray) -> np.ndarray:
    """Near the mean but with few bits, so that taking it off and adding it back loses nothing."""
    step = np.ldexp(1.0, np.frexp(span)[1] - 4)
    return np.where(span > 0, np.rint(mean / step) * step, mean)


def _feature_weights(data: Data, features: tuple[str, ...]) -> np.ndarray:
    weights = np.ones(len(features))
    loosely = {name.casefold(): at for at, name in enumerate(features)}
    for name, weight in data.feature_weights.items():
        at = features.index(name) if name in features else loosely.get(name.strip().casefold())
        if at is None:
            hint = suggestion(name, features) or f"; the features are {', '.join(features[:20])}"
            raise InputError(f"data.feature_weights: {name} is not a feature{hint}")
        weights[at] = weight
    return weights


def _out_of_range(encoding: Encoding, moments: Moments, bad: np.ndarray, why: str) -> InputError:
    at = int(bad.argmax())
    return InputError(
        f"column {encoding.names[at]}: values from {moments.minimum[at]:g} to "
        f"{moments.maximum[at]:g} {why}, and list any "
        "marker of missing values under data.missing"
    )

"""A model is a trained map with all that is needed to place new rows. Its file is model.npz."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from somcli.analysis.blend import Blend, Prototypes, RefinedUnits
from somcli.analysis.classification import UnitLabels
from somcli.analysis.outliers import Surroundings
from somcli.analysis.regression import LinearModels, Regression
from somcli.archives import open_archive, save_archive
from somcli.config.data import TransformName
from somcli.config.schema import MAX_NUMBER, GridSettings, MetricName
from somcli.core.distances import Metric
from somcli.core.grid import Grid
from somcli.dataset.blocks import Dataset
from somcli.dataset.encoding import Encoder, Encoding
from somcli.dataset.transforms import Step
from somcli.formats.layout import Layout
from somcli.superclasses.result import Superclasses

_Shape = tuple[int | None, ...]
"""None stands for any length but 0."""


@dataclass(frozen=True)
class Classifier:
    classes: tuple[str, ...]
    of_map: UnitLabels
    counts: np.ndarray | None = None
    """The training rows are counted as (units, classes). Format 1 has None."""


class _StepMeta(BaseModel):
    apply: TransformName
    by: str | None
    groups: tuple[str, ...]


class _Meta(BaseModel):
    """The defaults are what a model of format 1 means."""

    grid: GridSettings
    metric: MetricName
    layout: Layout
    columns: tuple[tuple[str, str | None], ...]
    missing: tuple[str, ...] | None
    drop_labels: tuple[str, ...]
    classes: tuple[str, ...]
    steps: tuple[_StepMeta, ...] = ()
    targets: tuple[str, ...] = ()
    superclass_names: tuple[str | None, ...] = ()


@dataclass(frozen=True)
class Model:
    grid: Grid
    weights: np.ndarray
    """These are (units, columns), in scaled units."""
    metric_name: str
    encoding: Encoding
    missing: tuple[str, ...] | None = None
    drop_labels: tuple[str, ...] = ()
    outlier_distance: float = np.inf
    usual_distances: np.ndarray | None = None
    """These are evenly spaced quantiles of the distances of ordinary new rows."""
    superclasses: np.ndarray | None = None
    superclass_names: tuple[str | None, ...] = ()
    """This is empty until a superclass is named."""
    classifier: Classifier | None = None
    regressions: Mapping[str, Regression] = field(default_factory=dict)
    """Each target has a regression, under its name."""
    support: np.ndarray | None = None
    """This counts the training rows with a value on or beside each unit, as (units, targets)."""
    refined: Blend | RefinedUnits | None = None
    """This predicts the classifier's classes in place of the units' labels."""
    surroundings: Surroundings | None = None
    """Formats 1 and 2 have None, and flag rows by `outlier_distance` alone."""

    def with_superclasses(self, found: Superclasses) -> Self:
        """Return the model with each unit's number, and the names of the numbers from 1."""
        named = dict(zip(found.numbers, found.names, strict=False))
        names = tuple(map(named.get, range(1, max(named, default=0) + 1)))
        return replace(self, superclasses=found.unit_numbers, superclass_names=names)

    @cached_property
    def metric(self) -> Metric:
        return Metric(self.metric_name, self.encoding.shares)

    def encoder(self, dataset: Dataset | None = None) -> Encoder:
        """Return an encoder for the blocks of `dataset`, or without one for plain arrays."""
        encoder = self.encoding.encoder(dataset, self.weights.dtype)
        return replace(encoder, zeros_are_blank=self.metric_name == "cosine")

    @cached_property
    def values(self) -> np.ndarray:
        """Return the weights in original units, except in the `irreversible` columns."""
        values = self.encoding.to_original(self.weights)
        # A level's share of 0 or 1 comes back from float32 as -4.9e-09 or 0.9999999.
        whole = np.rint(values) + 0.0
        return np.where(self.encoding.is_level & (np.abs(values - whole) < 1e-6), whole, values)

    @property
    def values_by_feature(self) -> np.ndarray:
        """Return (units, features) values, with NaN for a feature blank in training."""
        values = np.full((self.grid.n_units, len(self.encoding.layout.features)), np.nan)
        values[:, self.encoding.sources] = self.values
        return values

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(self.regressions)

    @property
    def class_shares(self) -> np.ndarray | None:
        """Return each unit's shares of the classes. An empty unit is all of its label."""
        if not self.classifier or (counts := self.classifier.counts) is None:
            return None
        own = self.classifier.of_map.labels[:, None] == np.arange(counts.shape[1])
        counts = np.where(counts.any(axis=1, keepdims=True), counts, own)
        return counts / counts.sum(axis=1, keepdims=True)

    def distance_percentiles(self, distances: np.ndarray) -> np.ndarray:
        """Return the percentage of ordinary new rows that lie nearer, or NaN in format 1."""
        if self.usual_distances is None:
            return np.full(len(distances), np.nan)
        nearer = np.searchsorted(self.usual_distances, distances)
        return np.where(np.isnan(distances), np.nan, 100 * nearer / len(self.usual_distances))

    def save(self, path: Path) -> None:
        encoding, classifier = self.encoding, self.classifier
        # `offset` and `scale` promise that original = weights × scale + offset.
        prefix = "transformed_" if encoding.steps else ""
        arrays: dict[str, Any] = {
            "weights": self.weights,
            "values": self.values,
            f"{prefix}offset": encoding.offset,
            f"{prefix}scale": encoding.scale,
            "constant": encoding.constant if np.any(encoding.constant) else None,
            "layer_shares": encoding.layer_shares,
            "outlier_distance": np.float64(self.outlier_distance),
            "usual_distances": self.usual_distances,
            "target_support": self.support,
            "superclasses": None if self.superclasses is None else self.superclasses.astype("i4"),
        }
        if self.surroundings:
            arrays |= {f"outlier_{name}": part for name, part in vars(self.surroundings).items()}
        for at, step in enumerate(encoding.steps):
            arrays |= {f"step{at}_columns": step.columns.astype("i4"), f"step{at}": step.fitted}
        for at, regression in enumerate(self.regressions.values()):
            arrays |= {f"target{at}": regression.coefficients, f"target{at}_ends": regression.ends}
        if classifier:
            arrays["class_counts"] = classifier.counts
            arrays |= _label_arrays("unit", classifier.of_map) | _refined_arrays(self.refined)
        meta = {
            "grid": asdict(self.grid),
            "metric": self.metric_name,
            "layout": asdict(encoding.layout),
            "columns": encoding.columns,
            "missing": self.missing,
            "drop_labels": self.drop_labels,
            "classes": classifier.classes if classifier else (),
            "steps": [{"apply": s.apply, "by": s.by, "groups": s.groups} for s in encoding.steps],
            "targets": self.targets,
            "superclass_names": self.superclass_names,
        }
        save_archive(path, arrays, meta)

    @classmethod
    def load(cls, path: Path) -> Self:
        with open_archive(path) as (stored, stored_meta):
            meta, arrays = _Meta.model_validate(stored_meta), _CheckedArrays(stored)
            grid = Grid(**meta.grid.model_dump())
            n_units, n_columns = grid.n_units, len(meta.columns)
            weights = arrays.checked("weights", (n_units, n_columns), "f4 f8")
            superclasses = arrays.optional("superclasses", (n_units,), "i4", 1, MAX_NUMBER)
            highest = 0 if superclasses is None else superclasses.max()
            if len(meta.superclass_names) not in (0, highest):
                raise ValueError("its names do not fit its superclasses")
            regressions = {
                name: Regression(
                    arrays.checked(f"target{at}", (n_units, n_columns + 1), "f8"),
                    arrays.checked(f"target{at}_ends", (2,), "f8"),
                )
                for at, name in enumerate(meta.targets)
            }
            n_classes, classifier = len(meta.classes), None
            if n_classes:
                counts = arrays.optional("class_counts", (n_units, n_classes), "i8 f8", 0)
                labels = _unit_labels("unit", n_units, n_classes, arrays)
                classifier = Classifier(meta.classes, labels, counts)
            return cls(
                grid,
                weights,
                meta.metric,
                _encoding(meta, arrays),
                meta.missing,
                meta.drop_labels,
                float(arrays.checked("outlier_distance", (), "f8", 0, np.inf)),
                arrays.optional("usual_distances", (None,), "f8", 0),
                superclasses,
                meta.superclass_names,
                classifier,
                regressions,
                surroundings=_surroundings(weights, arrays),
                refined=_refined(n_classes, weights, arrays),
                support=arrays.optional("target_support", (n_units, len(regressions)), "i8", 0),
            )


class _CheckedArrays(dict[str, np.ndarray]):
    """Every shape and range is checked here, because the kernels check none."""

    def checked(
        self, name: str, shape: _Shape, dtypes: str, low: float = -1e300, high: float = 1e300
    ) -> np.ndarray:
        """Return a copy of an array, which may have any of the `dtypes`, as in "f4 f8"."""
        array = self[name]
        fits = array.ndim == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
        )
        if not fits or array.dtype not in dtypes.split() or not array.size:
            raise ValueError(f"{name} is {array.dtype} {array.shape}, not {shape}")
        if not low <= float(array.min()) <= float(array.max()) <= high:
            raise ValueError(f"{name} holds impossible values")
        return array.copy()

    def optional(self, name: str, *checks: Any) -> np.ndarray | None:
        return self.checked(name, *checks) if name in self else None


def _surroundings(weights: np.ndarray, arrays: _CheckedArrays) -> Surroundings | None:
    if "outlier_centres" not in arrays:
        return None
    return Surroundings(
        arrays.checked("outlier_centres", weights.shape, weights.dtype.str),
        arrays.checked("outlier_spreads", (len(weights),), "f8", 0),
        float(arrays.checked("outlier_usual", (), "f8", 0)),
        float(arrays.checked("outlier_limit", (), "f8", 0)),
        arrays.optional("outlier_wild_ends", (2, weights.shape[1]), "f8"),
    )


def _encoding(meta: _Meta, arrays: _CheckedArrays) -> Encoding:
    shape, steps = (len(meta.columns),), []
    for at, step in enumerate(meta.steps):
        columns = arrays.checked(f"step{at}_columns", (None,), "i4", 0, len(meta.columns) - 1)
        fitted = arrays[f"step{at}"].astype(np.float64).reshape(-1, len(columns))
        steps.append(Step(step.apply, columns, fitted, step.by, step.groups))
    prefix = "transformed_" if steps else ""
    constant = arrays.optional("constant", shape, "?")
    encoding = Encoding(
        meta.layout,
        meta.columns,
        arrays.checked(f"{prefix}offset", shape, "f8"),
        arrays.checked(f"{prefix}scale", shape, "f8", 1e-300),
        tuple(steps),
        False if constant is None else constant,
        arrays.optional("layer_shares", shape, "f8", 1e-300),
    )
    if (np.diff(encoding.sources) < 0).any():
        raise ValueError("its columns are out of order")
    return encoding


def _label_arrays(name: str, units: UnitLabels) -> dict[str, Any]:
    return {f"{name}_labels": units.labels.astype("i4"), f"{name}_confidence": units.confidence}


def _refined_arrays(refined: Blend | RefinedUnits | None) -> dict[str, Any]:
    if refined is None:
        return {}
    if isinstance(refined, RefinedUnits):
        return {"refined_weights": refined.weights} | _label_arrays("refined", refined.units)
    return {
        "refined_weights": refined.prototypes.weights,
        "refined_labels": refined.prototypes.labels,
        "class_local": refined.local.coefficients,
        "class_local_basis": refined.local.basis,
        "class_curves": refined.curves.coefficients,
        "class_curves_basis": refined.curves.basis,
        "class_knots": refined.knots,
        "class_gains": refined.gains,
    }


def _unit_labels(name: str, n_units: int, n_classes: int, arrays: _CheckedArrays) -> UnitLabels:
    labels = arrays.checked(f"{name}_labels", (n_units,), "i4", 0, n_classes - 1)
    return UnitLabels(labels, arrays.checked(f"{name}_confidence", (n_units,), "f8", 0, 1))


def _refined(
    n_classes: int, weights: np.ndarray, arrays: _CheckedArrays
) -> Blend | RefinedUnits | None:
    def linear(name: str, n_models: int, width: int) -> LinearModels:
        basis = arrays.optional(f"{name}_basis", (None, width), "f8")
        shape = n_models, 1 + (width if basis is None else len(basis)), n_classes
        return LinearModels(arrays.checked(name, shape, "f8"), basis)

    n_units, n_columns = weights.shape
    moved = arrays.optional("refined_weights", weights.shape, weights.dtype.str)
    if moved is None:
        return None
    if "class_gains" not in arrays:
        return RefinedUnits(moved, _unit_labels("refined", n_units, n_classes, arrays), n_classes)
    knots = arrays.checked("class_knots", (None, n_columns), "f8")
    return Blend(
        linear("class_local", n_units, n_columns),
        linear("class_curves", 1, knots.size - n_columns),
        knots,
        Prototypes(moved, arrays.checked("refined_labels", (n_units,), "i4", 0, n_classes - 1)),
        arrays.checked("class_gains", (3,), "f8", 0),
    )

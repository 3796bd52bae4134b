"""A trained map: all that is needed to place new rows, and its file, model.npz."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from somcli.analysis.classification import UnitLabels
from somcli.archives import open_archive, save_archive
from somcli.config.training import GridSettings, MetricName
from somcli.core.distances import Metric
from somcli.core.grid import Grid
from somcli.dataset.blocks import Dataset
from somcli.dataset.encoding import Encoder, Encoding
from somcli.formats.layout import Layout


@dataclass(frozen=True)
class Classifier:
    classes: tuple[str, ...]
    of_map: UnitLabels
    refined_weights: np.ndarray | None = None
    of_refined: UnitLabels | None = None


class _Meta(BaseModel):
    grid: GridSettings
    metric: MetricName
    layout: Layout
    columns: tuple[tuple[str, str | None], ...]
    missing: tuple[str, ...]
    drop_labels: tuple[str, ...]
    classes: tuple[str, ...]


@dataclass(frozen=True)
class Model:
    grid: Grid
    weights: np.ndarray
    """(units, columns) in scaled units."""
    metric_name: str
    encoding: Encoding
    missing: tuple[str, ...] = ()
    drop_labels: tuple[str, ...] = ()
    outlier_distance: float = np.inf
    superclasses: np.ndarray | None = None
    classifier: Classifier | None = None

    @cached_property
    def metric(self) -> Metric:
        return Metric(self.metric_name, self.encoding.shares)

    def encoder(self, dataset: Dataset | None = None) -> Encoder:
        """For the blocks of `dataset`, or without one for arrays of numbers."""
        return self.encoding.encoder(dataset, self.weights.dtype)

    @property
    def values(self) -> np.ndarray:
        """The weights in original units."""
        return self.encoding.to_original(self.weights)

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {
            "weights": self.weights,
            "offset": self.encoding.offset,
            "scale": self.encoding.scale,
            "outlier_distance": np.float64(self.outlier_distance),
            "superclasses": None if self.superclasses is None else self.superclasses.astype("i4"),
        }
        if classifier := self.classifier:
            arrays["refined_weights"] = classifier.refined_weights
            for name, units in (("unit", classifier.of_map), ("refined", classifier.of_refined)):
                if units:
                    arrays[f"{name}_labels"] = units.labels.astype("i4")
                    arrays[f"{name}_confidence"] = units.confidence
        meta = {
            "grid": asdict(self.grid),
            "metric": self.metric_name,
            "layout": asdict(self.encoding.layout),
            "columns": self.encoding.columns,
            "missing": self.missing,
            "drop_labels": self.drop_labels,
            "classes": classifier.classes if classifier else (),
        }
        save_archive(path, arrays, meta)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Every shape and range is checked here, because the kernels check none."""
        with open_archive(path) as (arrays, stored):
            meta = _Meta.model_validate(stored)
            grid = Grid(**meta.grid.model_dump())
            units, columns = (grid.n_units,), (len(meta.columns),)
            precision = "f8" if arrays["weights"].dtype == np.float64 else "f4"

            def checked(
                name: str,
                shape: tuple[int, ...],
                dtype: str,
                low: float = -1e300,
                high: float = 1e300,
            ) -> np.ndarray:
                array = arrays[name]
                if array.shape != shape or array.dtype != dtype or not array.size:
                    raise ValueError(f"{name} is {array.dtype} {array.shape}, not {shape}")
                if not low <= float(array.min()) <= float(array.max()) <= high:
                    raise ValueError(f"{name} holds impossible values")
                return array.copy()

            def unit_labels(name: str) -> UnitLabels:
                labels = checked(f"{name}_labels", units, "i4", 0, len(meta.classes) - 1)
                return UnitLabels(labels, checked(f"{name}_confidence", units, "f8", 0, 1))

            classifier = superclasses = None
            if "refined_weights" in arrays:
                refined = checked("refined_weights", units + columns, precision)
                classifier = Classifier(
                    meta.classes, unit_labels("unit"), refined, unit_labels("refined")
                )
            elif meta.classes:
                classifier = Classifier(meta.classes, unit_labels("unit"))
            if "superclasses" in arrays:
                superclasses = checked("superclasses", units, "i4", 1, grid.n_units)
            offset, scale = (
                checked("offset", columns, "f8"),
                checked("scale", columns, "f8", 1e-300),
            )
            encoding = Encoding(meta.layout, meta.columns, offset, scale)
            if (np.diff(encoding.sources) < 0).any():
                raise ValueError("its columns are out of order")
            return cls(
                grid,
                checked("weights", units + columns, precision),
                meta.metric,
                encoding,
                meta.missing,
                meta.drop_labels,
                float(checked("outlier_distance", (), "f8", 0, np.inf)),
                superclasses,
                classifier,
            )

"""summary.npz: what tables and figures need to know of the rows, so that they need no data."""

from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, Self, get_args, get_type_hints

import numpy as np

from somcli.analysis.classification import ClassCounts
from somcli.analysis.columns import ColumnStats, UnitColumns
from somcli.analysis.rounding import without_noise
from somcli.archives import open_archive, save_archive
from somcli.model import Model
from somcli.view import Groups, Listing, Prediction, Projection, Transitions


@dataclass(frozen=True)
class Summary:
    initial_weights: np.ndarray
    history: np.ndarray
    """(lines, the fields of `HistoryLine`)."""
    hits: np.ndarray
    neighbor_distance: np.ndarray
    features: UnitColumns
    projection: Projection
    listing: Listing
    class_counts: dict[str, ClassCounts]
    """By the name of each split that has labels."""
    described: UnitColumns | None = None
    groups: Groups | None = None
    transitions: Transitions | None = None
    predictions: tuple[Prediction, ...] = ()

    def save(self, path: Path) -> None:
        arrays: dict[str, np.ndarray] = {}
        save_archive(path, arrays, _packed(self, "", arrays))

    @classmethod
    def load(cls, path: Path, model: Model) -> Self:
        with open_archive(path) as (arrays, meta):
            if arrays["format_version"] == 1:
                summary = cls._from_format_1(arrays, meta, model)
            else:
                summary = _unpacked(meta, cls, arrays)
            if summary.features.means.shape != model.weights.shape:
                raise ValueError("it belongs to another map")
            return summary

    @classmethod
    def _from_format_1(cls, arrays: dict[str, np.ndarray], meta: Any, model: Model) -> Self:
        """Its means and quantiles are in scaled units, and as exact as the weights' type."""
        encoding, splits = model.encoding, arrays["listed_splits"]
        means, quantiles = (
            encoding.to_original(arrays[name]) for name in ("unit_means", "unit_quantiles")
        )
        stats = ColumnStats(encoding.names, encoding.is_level, *arrays["columns"])
        means = np.clip(without_noise(means), stats.minimum, stats.maximum)
        counts = {}
        if model.classifier:
            counts["train"] = ClassCounts(model.classifier.classes, arrays["label_counts"])
        return cls(
            initial_weights=arrays["initial_weights"],
            history=arrays["history"],
            hits=arrays["hits"],
            neighbor_distance=arrays["neighbor_distance"],
            features=UnitColumns(stats, means, arrays["unit_counts"], quantiles),
            projection=Projection(
                arrays["projected_rows"],
                arrays["projected_labels"],
                arrays["projected_units"],
                arrays["projected_percent"],
            ),
            listing=Listing(
                total=meta["total"],
                named=meta["named"],
                ids=meta["ids"],
                units=arrays["listed_units"],
                labels=meta["labels"],
                splits=[meta["split_names"][code] for code in splits] if splits.any() else None,
                values=arrays.get("listed_values"),
            ),
            class_counts=counts,
        )


def _packed(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """JSON in which each array is the name that it is put under in `arrays`."""
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return name
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        return {k: _packed(v, f"{name}.{k}".lstrip("."), arrays) for k, v in value.items()}
    if isinstance(value, tuple):
        return [_packed(item, f"{name}.{at}", arrays) for at, item in enumerate(value)]
    return value


def _unpacked(value: Any, kind: Any, arrays: dict[str, np.ndarray]) -> Any:
    """The reverse of `_packed`, led by the declared types."""
    if value is None:
        return None
    if type(None) in get_args(kind):
        kind = get_args(kind)[0]
    if kind is np.ndarray:
        return arrays[value]
    if isinstance(kind, type) and is_dataclass(kind):
        kinds = get_type_hints(kind)
        return kind(**{name: _unpacked(item, kinds[name], arrays) for name, item in value.items()})
    if isinstance(value, dict):
        return {key: _unpacked(item, get_args(kind)[1], arrays) for key, item in value.items()}
    if get_args(kind)[1:] == (...,):
        return tuple(_unpacked(item, get_args(kind)[0], arrays) for item in value)
    return value

"""Each unit's weights as a picture or as gridded fields, shared by the figures and the report."""

from dataclasses import replace

import numpy as np

from somcli.formats.layout import Field
from somcli.view import MapView


def unit_pictures(view: MapView) -> list[tuple[Field | None, np.ndarray]]:
    """Return (units, height, width) values of each field, north up, or else of the one picture.

    A cell that is blank in every row, as land is, holds NaN.
    """
    if not view.fields:
        return [(None, _cells(view, 0, *view.image))] if view.image else []
    return [upright(f, _cells(view, f.first_feature, len(f.y), len(f.x))) for f in view.fields]


def upright(field: Field, values: np.ndarray) -> tuple[Field, np.ndarray]:
    """Return a field and its (units, height, width) values, with north up and west at the left."""
    cells = values.reshape(-1, len(field.y), len(field.x))
    down = -1 if field.y[0] < field.y[-1] else 1
    # Longitudes that pass 360 fall only once.
    across = -1 if (np.diff(field.x) < 0).sum() > (np.diff(field.x) > 0).sum() else 1
    return replace(field, y=field.y[::down], x=field.x[::across]), cells[:, ::down, ::across]


def _cells(view: MapView, first: int, height: int, width: int) -> np.ndarray:
    places = np.arange(view.values.shape[1]) if view.pixels is None else view.pixels
    inside = (places >= first) & (places < first + height * width)
    cells = np.full((view.grid.n_units, height * width), np.nan, view.values.dtype)
    cells[:, places[inside] - first] = view.values[:, inside]
    return cells.reshape(-1, height, width)

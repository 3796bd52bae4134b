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
    pictures: list[tuple[Field | None, np.ndarray]] = []
    for field in view.fields:
        cells = _cells(view, field.first_feature, len(field.y), len(field.x))
        down = -1 if field.y[0] < field.y[-1] else 1
        # Longitudes that pass 360 fall only once.
        across = -1 if (np.diff(field.x) < 0).sum() > (np.diff(field.x) > 0).sum() else 1
        upright = replace(field, y=field.y[::down], x=field.x[::across])
        pictures.append((upright, cells[:, ::down, ::across]))
    return pictures


def _cells(view: MapView, first: int, height: int, width: int) -> np.ndarray:
    places = np.arange(view.values.shape[1]) if view.pixels is None else view.pixels
    inside = (places >= first) & (places < first + height * width)
    cells = np.full((view.grid.n_units, height * width), np.nan, view.values.dtype)
    cells[:, places[inside] - first] = view.values[:, inside]
    return cells.reshape(-1, height, width)

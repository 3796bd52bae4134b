"""Each unit's weights as a picture or a gridded field, at a byte to a pixel."""

import math
from typing import Any

import numpy as np

from somcli.figures.unit_pictures import unit_pictures
from somcli.formats.layout import Field
from somcli.report import limits
from somcli.report.limits import clipped
from somcli.report.packing import color_scale, in_base64
from somcli.view import MapView

_MOST_FIELDS = 12
_MASKED = 255


def picture_data(view: MapView, left_out: list[str]) -> list[dict[str, Any]]:
    every = unit_pictures(view)
    kept = every[:_MOST_FIELDS]
    if len(kept) < len(every):
        left_out.append(f"The map shows the first {len(kept)} of {len(every):,} fields.")
    step, room = 1, limits.PICTURE_BYTES * 3 // 4
    while sum(pictures[:, ::step, ::step].size for _, pictures in kept) > room:
        step += 1
    if step > 1:
        left_out.append(f"Pictures have 1 in {step} of their lines and columns.")
    return [_picture(view, field, pictures[:, ::step, ::step]) for field, pictures in kept]


def _picture(view: MapView, field: Field | None, pictures: np.ndarray) -> dict[str, Any]:
    scale = color_scale(pictures, "viridis" if field else "grey", clip=False)
    if view.anomalies:
        reach = max(-scale["low"], scale["high"])
        scale = color_scale(np.array([-reach, reach]), "blueToRed", clip=False)
    span = scale["high"] - scale["low"] or math.inf
    levels = np.nan_to_num(np.rint((pictures - scale["low"]) / span * (_MASKED - 1)), nan=_MASKED)
    return {
        "title": clipped(field.variable) if field else "Pictures",
        "caption": _caption(view, field, bool((levels == _MASKED).any())),
        "scale": scale,
        "height": pictures.shape[1],
        "width": pictures.shape[2],
        "levels": in_base64(levels.astype(np.uint8)),
    }


def _caption(view: MapView, field: Field | None, masked: bool) -> str:
    caption = "Each unit's weights as a picture."
    if field:
        what = "anomaly" if view.anomalies else "pattern"
        is_original = view.anomalies or not view.transformed
        units = clipped(field.units) if is_original else "transformed units"
        extent = ", and ".join(
            f"{clipped(name)} {min(places):zg} to {max(places):zg}"
            for name, places in ((field.y_name, field.y), (field.x_name, field.x))
        )
        caption = f"Each unit's {what}{f' in {units}' if units else ''}, over {extent}."
        if field.geographic:
            caption += " North is up."
    return f"{caption} Grey cells have no values." if masked else caption

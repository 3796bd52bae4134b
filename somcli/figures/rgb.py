"""Whether a table's rows are colours."""

import numpy as np

from somcli.view import MapView

_CHANNEL_NAMES = (("r", "g", "b"), ("red", "green", "blue"))
_BRIGHTEST = 260  # A run stores a maximum of 255 rounded up.


def rgb_channels(view: MapView) -> list[int] | None:
    """The red, green and blue columns: named so, or three unscaled ones that span 0 to 255."""
    columns = view.columns
    names = [name.strip().lower() for name in columns.names]
    if len(names) != 3 or not np.all((columns.minimum >= 0) & (columns.maximum <= _BRIGHTEST)):
        return None
    for channels in _CHANNEL_NAMES:
        if set(names) == set(channels):
            return [names.index(channel) for channel in channels]
    spans_bytes = np.all(columns.maximum - columns.minimum >= 240)
    return [0, 1, 2] if view.scale == "none" and spans_bytes else None

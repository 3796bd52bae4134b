from dataclasses import replace

import numpy as np
import pytest
from matplotlib.colors import to_rgb

from figure_reading import bars_of, centres_of, colors_at, draw, looks_like, words
from somcli.figures.pictures import MASKED
from somcli.formats.layout import Field
from views import make_view

pytestmark = pytest.mark.filterwarnings("error")


def weather(y=(60, 70, 80), x=(170, 180, 190), shape=(1, 2), **fields):
    """Each unit's values are the latitude, and the first cell of the file is land."""
    n_units = shape[0] * shape[1]
    values = np.tile(np.repeat(y, 3)[1:], (n_units, 1)).astype(float)
    field = Field("slp", "hPa", 0, "lat", "lon", y, x, geographic=True)
    view = make_view(*shape, topology="rectangular", features=8, k=0, classes=0)
    return replace(
        view, **{"values": values, "fields": (field,), "pixels": np.arange(1, 9)} | fields
    )


@pytest.mark.parametrize(("y", "land_row"), [((60, 70, 80), 2), ((80, 70, 60), 0)])
def test_north_is_up_and_land_keeps_its_place(y, land_row):
    figure = draw("images", weather(y), colormap="gray")

    # The coast of Siberia runs through the middle of the masked cell.
    north, south, land = colors_at(figure, [(1, 0), (1, 2), (-0.3, land_row - 0.3)])

    assert looks_like([north, south, land], [(1, 1, 1), (0, 0, 0), to_rgb(MASKED)])
    assert centres_of(figure, "80°N")[0][1] > centres_of(figure, "60°N")[0][1]


@pytest.mark.parametrize(
    ("x", "names"),
    [
        ((170, 180, 190), "170°E 180° 170°W"),
        ((350, 0, 10), "10°W 0° 10°E"),
        ((10, 0, -10), "10°W 0° 10°E"),
    ],
)
def test_longitudes_run_from_west_to_east(x, names):
    figure = draw("images", weather(x=x))

    lefts = [centres_of(figure, name)[0][0] for name in names.split()]

    assert lefts == sorted(lefts)


def test_units_share_one_scale_which_diverges_for_anomalies():
    values = np.array([[-1.0] * 8, [4.0] * 8])
    figure = draw("images", weather(values=values, anomalies=True, hits=np.array([30, 10])))

    (bar,) = bars_of(figure)

    assert (bar.vmin, bar.vmax, bar.cmap.name) == (-4, 4, "RdBu_r")
    assert [ax.get_title("left") for ax in figure.axes[:2]] == ["Unit 0: 75.0 %", "Unit 1: 25.0 %"]
    assert bar.ax.get_ylabel() == "slp anomaly\n(hPa)"


def test_a_large_map_holds_the_fields_in_its_cells():
    view = weather(shape=(11, 11))
    figure = draw("images", view, colormap="gray")

    seen = colors_at(figure, view.grid.positions[60] + [(0, -0.35), (0, 0.2)])

    assert looks_like(seen[:, 0], [1, 0])
    assert "lon runs from 170°E at the left to 170°W, and lat from 60°N at the bottom" in words(
        figure
    )


def test_each_field_takes_its_own_columns():
    view = make_view(1, 2, image=(3, 3), gridded=2)

    (_, first), (_, second) = view.pictures()

    assert first[:, 0].tolist() == view.values[:, 5:8].tolist()
    assert second[:, 0].tolist() == view.values[:, 13:].tolist()


@pytest.mark.parametrize("x", [(170, 180, 190), (170, -180, -170), (-190, -180, -170)])
@pytest.mark.parametrize("shape", [(1, 2), (11, 11)])
def test_coasts_cross_the_date_line(x, shape):
    figure = draw("images", weather(y=(-30, -20, -10), x=x, shape=shape))

    line = figure.axes[0].lines[0]
    places = line.get_clip_box().transformed(figure.axes[0].transData.inverted())
    across, down = ((line.get_xydata() - places.min) / abs(places.size)).T
    east, north = 165 + 30 * across, -5 - 30 * down

    assert np.nanmin(np.hypot(east - 180, north + 16.3)) < 0.5  # Fiji
    assert np.nanmin(np.hypot(east - 190, north + 30)) > 10  # Open sea


def test_a_superclass_for_each_unit_is_only_numbered():
    found = make_view(1, 2, k=2).superclasses
    figure = draw("images", weather(superclasses=found))

    assert "Superclass" not in words(figure)
    assert f"Unit 1 (S{found.unit_numbers[1]}):" in figure.axes[1].get_title("left")

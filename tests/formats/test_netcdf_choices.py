import pickle
from dataclasses import replace

import netCDF4
import numpy as np
import pytest

from format_files import gridded, write_netcdf
from somcli.formats.layout import Extra
from somcli.formats.raster import write_prototypes
from table_reading import contents, read, refusal

LAT, LON = np.array([-30, -10, 10, 30]), np.arange(0, 360, 30)
VALUES = np.random.default_rng(0).normal(size=(24, 4, 12)).astype(np.float32)
MONTHS = np.arange("2001-01", "2003-01", dtype="M8[M]").astype("M8[D]")
STARTS = (MONTHS - MONTHS[0]).astype(float)
WIND = VALUES[:, :2, :3] * 2


def pressure(path, days=STARTS + 14, values=VALUES):
    return write_netcdf(path, gridded(values, LAT, LON, days))


def wind(path, rows=slice(None), days=STARTS + 27):
    variables = gridded(WIND[rows], [5, -5], [150, 160, 170], days[rows])
    variables["u"] = variables.pop("slp")
    return write_netcdf(path, variables)


def extra(found, role, name, kind):
    wanted = Extra(role, name, kind)
    return [cell for chunk in found.table.chunks() for cell in chunk.extras[wanted].to_pylist()]


@pytest.mark.parametrize("shift", [0, 6])
@pytest.mark.parametrize(
    ("low", "high", "x"),
    [
        (150, -120, (150, 180, 210, 240)),
        (150, 240, (150, 180, 210, 240)),
        (-40, 30, (-30, 0, 30)),
        (320, 30, (-30, 0, 30)),
        (-180, 180, tuple(range(-180, 180, 30))),
    ],
)
def test_a_region_in_either_convention(tmp_path, tiny_blocks, shift, low, high, x):
    stored = gridded(np.roll(VALUES, shift, axis=2), LAT, LON - 30 * shift)
    where = {"latitude": {"min": -10, "max": 30}, "lon": {"min": low, "max": high}}
    found = read(write_netcdf(tmp_path / "a.nc", stored), where=where, area_weights=True)
    (field,) = found.table.layout.fields

    assert (field.y, field.x, found.table.image) == ((30, 10, -10), x, (3, len(x)))
    assert found.rows == VALUES[:, :0:-1][:, :, np.array(x) % 360 // 30].reshape(24, -1).tolist()
    assert read(pressure(tmp_path / "b.nc"), found.table.layout).rows == found.rows


def test_a_level_is_kept_for_new_data(tmp_path):
    levels = {"slp": ("time level lat lon", np.stack([-VALUES, VALUES], 1))}
    levels["level"] = ("level", [850, 500])
    path = write_netcdf(tmp_path / "a.nc", gridded(VALUES, LAT, LON) | levels)
    found = read(path, where={"level": 500})

    assert found.rows == read(path, found.table.layout).rows == read(pressure(tmp_path / "b")).rows
    assert (found.features[0], found.table.layout.fields[0].level) == ("slp_30N_0E", 500)
    assert "it has 850, 500" in refusal(path, where={"level": 700})
    assert "must be numbers" in refusal(path, where={"lat": {"min": "20S"}})


def on_levels(path, levels, units):
    """Write VALUES on each of a list of levels, or on one level that is no dimension."""
    if np.ndim(levels):
        field = "time plev lat lon", np.stack([VALUES] * len(levels), 1)
    else:
        field = "time lat lon", VALUES, {"coordinates": "plev"}
    level = "plev" if np.ndim(levels) else "", np.array(levels, float), {"units": units}
    return write_netcdf(path, gridded(VALUES, LAT, LON) | {"slp": field, "plev": level})


@pytest.mark.parametrize(("chosen", "units"), [(50_000, "Pa"), (500, "hPa")])
def test_a_chosen_level_is_known_in_a_file_of_one_level(tmp_path, chosen, units):
    found = read(on_levels(tmp_path / "a.nc", [2 * chosen, chosen], units), where={"level": chosen})
    layout, path = found.table.layout, tmp_path / "b.nc"

    for same in ([50_000], "Pa"), (50_000, "Pa"), ([500], "hPa"), (500, "hPa"):
        assert read(on_levels(path, *same), layout).rows == found.rows
    for other in ([85_000], "Pa"), (850, "hPa"), ([500], "Pa"):
        assert "trained on level 500" in refusal(on_levels(path, *other), layout)


def test_a_chosen_level_is_not_taken_in_another_unit(tmp_path):
    found = read(on_levels(tmp_path / "a.nc", [1000, 500], "hPa"), where={"level": 1000})
    path = on_levels(tmp_path / "b.nc", [100_000, 1000], "Pa")

    assert "at level 10, but" in refusal(path, found.table.layout)


def test_a_map_that_stores_its_level_in_pascals(tmp_path):
    path = on_levels(tmp_path / "a.nc", [85_000, 50_000], "Pa")
    found = read(path, where={"level": 50_000})
    fields = tuple(replace(field, level=50_000) for field in found.table.layout.fields)

    assert read(path, replace(found.table.layout, fields=fields)).rows == found.rows


@pytest.mark.parametrize(
    ("months", "years"),
    [
        ([12, 1, 2], "112223"),
        ({"min": 12, "max": 2}, "112223"),
        ([1, 6, 12], "111222"),
        ([10, 11, 12], "111222"),
    ],
)
def test_a_winter_is_one_year(tmp_path, months, years):
    found = read(pressure(tmp_path / "a.nc"), where={"time.month": months}, group="time.year")

    assert extra(found, "group", "time.year", "level") == [f"200{year}" for year in years]


def test_a_winter_is_chosen_by_its_year(tmp_path):
    found = read(pressure(tmp_path / "a.nc"), where={"time.month": [12, 1], "time.year": 2002})

    assert [date[:7] for date in found.ids] == ["2001-12", "2002-01"]


def test_features_of_several_files_are_matched_by_time(tmp_path, tiny_blocks):
    paths = [
        pressure(tmp_path / "a.nc"),
        wind(tmp_path / "b.nc", slice(None, 9, -1)),
        wind(tmp_path / "c.nc", slice(10)),
    ]
    found = read(paths, variable=["slp", "u"])
    expected = np.hstack([VALUES[:, ::-1].reshape(24, -1), WIND.reshape(24, -1)])

    assert found.rows == expected.tolist()
    assert contents(pickle.loads(pickle.dumps(found.table)), 7, 13).rows == found.rows[7:13]
    assert "no variable 'u'" in refusal(paths[0], found.table.layout)
    write_prototypes(tmp_path / "w.nc", found.table.layout.fields, expected[:2], (1, 2))
    with netCDF4.Dataset(tmp_path / "w.nc") as written:
        assert written["u"][:].tolist() == WIND[:2].tolist()
        assert written[written["u"].dimensions[1]][:].tolist() == [5, -5]


def test_a_described_variable_keeps_its_grid(tmp_path):
    paths = [wind(tmp_path / "a.nc"), pressure(tmp_path / "b.nc")]
    found = read(paths, describe=["u"], area_weights=True)
    layout = found.table.layout

    assert (found.table.image, layout.described_fields[0].x) == ((4, 12), (150, 160, 170))
    last = layout.described_cells["u"][-1]
    assert extra(found, "describe", last, "number") == WIND[:, 1, 2].tolist()
    assert read(paths[1], layout).rows == read(paths, layout).rows == found.rows


def test_times_that_do_not_match_are_refused(tmp_path):
    main = pressure(tmp_path / "a.nc")
    short = wind(tmp_path / "b.nc", slice(12))
    daily = wind(tmp_path / "c.nc", days=np.arange(24.0))

    assert "has no time to match 12 of" in refusal([main, short])
    assert len(read([main, short], where={"time.year": 2001}).rows) == 12
    assert "by day and by month" in refusal([main, daily])
    assert "repeats the time 2001-01" in refusal([main, short, wind(tmp_path / "d.nc")])


def test_rows_that_are_places_are_chosen_across_the_seam(tmp_path):
    where = {"lat": 10, "lon": {"min": -40, "max": 30}}
    found = read(pressure(tmp_path / "a.nc"), samples=["lat", "lon"], where=where)

    assert found.rows == VALUES[:, 2, [0, 1, 11]].T.tolist()

import pickle

import netCDF4
import numpy as np
import pytest

from format_files import DAYS, gridded, write_netcdf
from somcli.formats.raster import write_prototypes
from table_reading import contents, read, refusal

LAT, LON = [10, 0, -12.5], [170, 180, 190, 200]
VALUES = np.random.default_rng(0).integers(-50, 50, (12, 3, 4)).astype(np.float32)
ROWS = VALUES.reshape(12, -1).tolist()
PLAIN = gridded(VALUES, LAT, LON)
FORMATS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.nc"


@pytest.mark.parametrize("format", FORMATS)
def test_a_row_for_each_time_and_a_column_for_each_cell(path, tiny_blocks, format):
    variables = gridded(VALUES, LAT, LON, time=DAYS | {"bounds": "spans"})
    variables |= {"spans": ("time bound", np.zeros((12, 2))), "land": ("lat lon", VALUES[0])}
    found = read(write_netcdf(path, variables, format))
    (field,) = found.table.layout.fields

    assert (found.rows, found.ids[1]) == (ROWS, "2001-01-02 00:00:00")
    assert (found.features[0], found.features[-1]) == ("slp_10N_170E", "slp_12.5S_200E")
    assert (field.y, field.x, field.units) == (tuple(LAT), tuple(LON), "hPa")
    assert (found.table.image, found.table.dtype) == ((3, 4), np.float32)
    assert contents(pickle.loads(pickle.dumps(found.table)), 3, 8).rows == ROWS[3:8]


@pytest.mark.parametrize(
    "variables",
    [
        gridded(VALUES[:, ::-1], LAT[::-1], LON),
        gridded(VALUES, LAT, [170, 180, -170, -160]),
        PLAIN | {"slp": ("lon time lat", VALUES.transpose(2, 0, 1))},
        PLAIN | {"slp": ("time level lat lon", VALUES[:, None]), "level": ("level", [500])},
        gridded((VALUES * 4 - 40).astype("i2"), LAT, LON, scale_factor=0.25, add_offset=10.0),
        gridded(
            (VALUES + 150).astype("u1").view("i1"), LAT, LON, add_offset=-150.0, _Unsigned="true"
        ),
        gridded(
            (VALUES * 100).astype("i2") * 2, LAT, LON, scale_factor=0.005, valid_range=[-50.0, 50.0]
        ),
    ],
)
def test_the_way_it_is_stored_changes_nothing(path, variables):
    expected = read(write_netcdf(path, PLAIN))
    found = read(write_netcdf(path, variables))

    assert found.features == expected.features
    np.testing.assert_allclose(found.values, expected.values, rtol=1e-15)


@pytest.mark.parametrize(
    ("dtype", "marker", "facts"),
    [
        ("f4", -999, {"_FillValue": -999}),
        ("f4", 1e20, {"missing_value": 1e20}),
        ("f4", -2, {"missing_value": [-1e9, -2e9]}),
        ("f4", netCDF4.default_fillvals["f4"], {}),
        (
            "i2",
            32766,
            {"missing_value": np.int16(32766), "_FillValue": -32767, "scale_factor": 1.0},
        ),
        ("i2", 200, {"valid_max": np.int16(100)}),
    ],
)
def test_missing_cells_keep_their_place(path, dtype, marker, facts):
    values = VALUES.astype(dtype)
    values[:, 0, 1] = -2e9 if marker == -2 else marker
    found = read(write_netcdf(path, gridded(values, LAT, LON, **facts)))

    assert found.rows == [[row[0], None, *row[2:]] for row in ROWS]


@pytest.mark.parametrize(
    ("time", "days", "expected"),
    [
        (DAYS | {"calendar": "360_day"}, [58.0, 59.0], "2001-02-30 00:00:00"),
        (
            {"units": "days since 2004-1-1", "calendar": "noleap"},
            [58.0, 59.0],
            "2004-03-01 00:00:00",
        ),
        (DAYS, np.float32([0, 5 / 24]), "2001-01-01 05:00:00"),
        ({"units": "seconds since 2001-01-01"}, [0, 0.25], "2001-01-01 00:00:00.250000"),
        ({"units": "months since 1960-01-01"}, [0.5, 1.5], "1.5"),
    ],
)
def test_calendars(path, time, days, expected):
    assert read(write_netcdf(path, gridded(VALUES[:2], LAT, LON, days, time))).ids[1] == expected


def test_choosing_variables_which_new_data_follows(path):
    write_netcdf(path, PLAIN | {"z": ("time level lat lon", np.stack([VALUES, -VALUES], 1))})
    found = read(path, variable=["z", "slp"])
    fields = [(field.variable, field.first_feature) for field in found.table.layout.fields]

    assert "one or several of: slp (time, lat, lon), z (time, level, lat, lon)" in refusal(path)
    assert "no variable 'msl'" in refusal(path, variable="msl")
    assert fields == [("z_level0", 0), ("z_level1", 12), ("slp", 24)]
    assert found.rows == [row + [-value for value in row] + row for row in ROWS]
    assert read(path, found.table.layout).rows == found.rows


def test_new_data_may_call_the_variable_otherwise(path):
    layout = read(write_netcdf(path, PLAIN)).table.layout
    write_netcdf(path, PLAIN | {"slp": ("time", np.zeros(12)), "msl": PLAIN["slp"]})

    assert read(path, layout, variable="msl").rows == ROWS


def test_an_unclear_dimension_is_asked_for(path, tiny_blocks):
    write_netcdf(path, PLAIN | {"slp": ("member time lat lon", np.stack([VALUES, VALUES + 1]))})
    found = read(path, samples=["member", "time"])

    assert "one or several of: member (2), time (12), lat (3), lon (4)" in refusal(path)
    assert "no dimension 'day'" in refusal(path, samples="day")
    assert found.rows == ROWS + (np.array(ROWS) + 1).tolist()
    assert found.ids[13] == "1 2001-01-02 00:00:00"


def test_cells_as_rows(path):
    found = read(write_netcdf(path, PLAIN), samples=["lat", "lon"])

    assert (found.rows, found.ids[1]) == (np.transpose(ROWS).tolist(), "10 180")
    assert "latitudes and longitudes" in refusal(path, samples=["lat", "lon"], area_weights=True)


def test_cells_with_no_coordinates_are_not_taken_for_degrees(path):
    write_netcdf(path, {name: PLAIN[name] for name in ("time", "slp")})

    assert not read(path).table.layout.fields[0].geographic
    assert "latitudes and longitudes" in refusal(path, area_weights=True)


def test_a_table_of_stations(path):
    columns = {"station": ["Oslo", "Bodø"], "rain": [1.0, 2.0], "wind": [3, 4]}
    found = read(write_netcdf(path, {name: ("station", v) for name, v in columns.items()}))

    assert (found.features, found.rows) == (["rain", "wind"], [[1, 3], [2, 4]])
    assert found.ids == ["Oslo", "Bodø"]


@pytest.mark.parametrize("format", FORMATS[:2])
def test_the_loss_of_one_value_is_noticed(path, format):
    path.write_bytes(write_netcdf(path, PLAIN, format).read_bytes()[:-4])

    assert "damaged or truncated" in refusal(path)


def test_a_grid_past_the_limit_is_refused_from_its_header(path):
    with netCDF4.Dataset(path, "w") as dataset:
        for name, size in {"time": 10, "lat": 721, "lon": 1440}.items():
            dataset.createDimension(name, size)
        dataset.createVariable("slp", "f4", ("time", "lat", "lon"))

    assert "1,038,240 values in each row" in refusal(path)


def test_prototypes_are_written_on_the_grid(path, tmp_path):
    table = read(write_netcdf(path, PLAIN)).table
    values = np.array(ROWS[:6])
    values[:, 1] = np.nan
    write_prototypes(tmp_path / "weights.nc", table.layout.fields, values, (2, 3))
    found = read(tmp_path / "weights.nc")

    assert found.table.layout.fields == table.layout.fields
    np.testing.assert_array_equal(found.values, values)
    with netCDF4.Dataset(tmp_path / "weights.nc") as dataset:
        assert dataset["unit_col"][:].tolist() == [0, 1, 2, 0, 1, 2]


@pytest.mark.filterwarnings("ignore:WARNING. valid_")
@pytest.mark.parametrize(
    ("values", "facts"),
    [
        (VALUES, {"valid_range": np.int32([-40, 40])}),
        (VALUES.astype("i2"), {"valid_min": -40.0}),
        (VALUES / 100, {"valid_range": [-0.3, 0.3]}),
        (
            VALUES.astype("i1"),
            {"valid_range": np.int8([0, -9]), "_Unsigned": "true", "_FillValue": -1},
        ),
    ],
)
def test_a_range_of_another_type_masks_as_in_netcdf4(path, values, facts):
    with netCDF4.Dataset(write_netcdf(path, gridded(values, LAT, LON, **facts))) as dataset:
        expected = dataset["slp"][:].reshape(12, -1).tolist()

    assert read(path).rows == expected


def test_a_scale_written_as_text(path):
    def scaled(text):
        return write_netcdf(path, gridded(VALUES.astype("i2") * 2, LAT, LON, scale_factor=text))

    assert read(scaled("0.5")).rows == ROWS
    assert "scale_factor of slp is 'half'" in refusal(scaled("half"))


@pytest.mark.parametrize("step", [1, -1])
def test_the_latitudes_of_cells_put_north_first(path, step):
    lon, lat = np.meshgrid(np.array(LON, float)[::step], np.array(LAT)[::step])
    variables = {"time": PLAIN["time"], "lat": ("y x", lat), "lon": ("y x", lon)}
    variables["slp"] = ("time y x", VALUES[:, ::step, ::step])
    found = read(write_netcdf(path, variables))
    (field,) = found.table.layout.fields

    assert found.rows == ROWS
    assert field.y[0] > field.y[-1] and field.x[0] < field.x[-1]


def test_another_level_is_refused(tmp_path):
    def at(level, units="hPa"):
        variables = {"slp": ("time level lat lon", VALUES[:, None])}
        variables["level"] = ("level", [level], {"units": units})
        return write_netcdf(tmp_path / f"{level}.nc", PLAIN | variables)

    layout = read(at(500)).table.layout
    scalar = gridded(VALUES, LAT, LON, coordinates="level") | {"level": ("", 700)}

    assert read(at(50_000, "Pa"), layout).rows == ROWS
    assert "at level 850, but the map was trained on level 500" in refusal(at(850), layout)
    assert "at level 700" in refusal(write_netcdf(tmp_path / "a.nc", scalar), layout)
    assert "500.nc has level 500" in refusal([at(500), at(850)])


def test_a_path_outside_the_code_page_is_written_and_named_on_reading(path, monkeypatch):
    fields = read(write_netcdf(path, PLAIN)).table.layout.fields
    monkeypatch.setattr("somcli.formats.netcdf._PATH_ENCODING", "cp1252")
    write_prototypes(written := path.with_name("海.nc"), fields, np.array(ROWS), (3, 4))

    assert "a path with '海'" in refusal(written)
    assert read(written.replace(path)).rows == ROWS

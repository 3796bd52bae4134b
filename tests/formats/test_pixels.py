"""Pictures and rasters are read as a row per pixel, and their superclasses are written back."""

import re
import shlex
import struct
import zlib
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import pytest
import rasterio
import yaml
from PIL import Image

import somcli
from somcli.config.data import Data
from somcli.errors import InputError
from somcli.tables.open import open_table
from support import QUICK, ROOT, som

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
PLACE = {"crs": "EPSG:32618", "transform": rasterio.Affine(30, 0, 5000, 0, -30, 90000)}
COVER = np.arange(20 * 30).reshape(20, 30) % 30 // 5


def values(path, start=0):
    table = open_table(Data(path=(Path(path),)))
    chunks = table.span(start, None, {}) if start else table.chunks()
    return np.concatenate([chunk.values for chunk in chunks])


def save_scene(path, bands, driver="GTiff", **profile):
    count, height, width = bands.shape
    with rasterio.open(
        path, "w", driver, width, height, count, dtype=bands.dtype, **profile
    ) as out:
        out.write(bands)
    return path


def six_covers():
    corners = np.array([[(kind + 1) >> bit & 1 for kind in range(6)] for bit in range(3)])
    bands = 500 + 900 * corners[:, COVER] + np.random.default_rng(0).integers(0, 40, (3, 20, 30))
    bands[:, :2] = 0
    return save_scene("scene.tif", bands.astype(np.uint16), nodata=0, **PLACE)


def test_the_page_gives_classes_that_lie_over_the_scene():
    page = (ROOT / "docs/pictures.md").read_text("utf-8")
    config, commands = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    six_covers()
    Path("cover.yaml").write_text(
        config.replace("outputs}", "outputs, report: false, figures: []}")
    )
    for command in commands.splitlines():
        som(*shlex.split(command)[1:])
    som("map", "outputs/cover", "scene.tif", "--out", "classes.nc")

    with rasterio.open("classes.tif") as out, netCDF4.Dataset("classes.nc") as grid:
        classes = out.read(1)
        assert (out.crs, out.transform, out.nodata) == (PLACE["crs"], PLACE["transform"], 0)
        assert (grid["superclass"][:].filled(0) == classes).all()
        assert (grid["x"][0], grid["y"][0]) == (5015, 89985)
    assert not classes[:2].any()
    assert len({*zip(classes[2:].flat, COVER[2:].flat, strict=True)}) == 6
    assert {*classes[2:].flat} == {*range(1, 7)}
    assert (np.array(Image.open("classes.png")) == classes).all()
    run = somcli.Run.open("outputs/cover")
    table = pd.read_csv(run.path / "assignments.csv")
    assert (table.superclass.fillna(0) == classes[table.pixel_row, table.pixel_col]).all()
    assert (table.x == 5015 + 30 * table.pixel_col).all()
    assert (table.y == 89985 - 30 * table.pixel_row).all()

    for k in (6, 3):
        run.superclass(k=k)
        colors = run.figure("scene").axes[0].collections[0].get_array()
        assert len(np.unique(colors[2:].reshape(-1, 4), axis=0)) == k
        assert not colors[:2].any()

    run.map_to("part.png", "scene.tif", {"data.where": {"pixel_col": {"min": 10}}})
    assert ((np.array(Image.open("part.png")) > 0) == (classes > 0) & (COVER > 1)).all()
    with pytest.raises(InputError, match="only from one picture"):
        run.map_to("no.tif", pd.DataFrame(values("scene.tif"), columns=run.view.columns.names))
    with pytest.raises(InputError, match="no room"):
        run.map_to("no.tif", "scene.tif", explain=True)


def test_cells_of_a_grid_are_written_with_north_at_the_top():
    with netCDF4.Dataset("grid.nc", "w") as grid:
        for name, axis in {"time": range(3), "lat": range(20), "lon": range(0, 60, 2)}.items():
            grid.createDimension(name, len(axis))
            grid.createVariable(name, "f8", (name,))[:] = axis
        north = np.random.default_rng(0).normal(size=(3, 20, 30)) + 20 * (np.c_[:20] >= 15)
        grid.createVariable("t", "f4", ("time", "lat", "lon"))[:] = north
    data = {"path": "grid.nc", "samples": ["lon", "lat"]}
    Path("grid.yaml").write_text(yaml.safe_dump({"data": data}))
    run = somcli.train("grid.yaml", QUICK | {"superclass": {"k": 2}})
    run.map_to("out.tif", "grid.nc")
    run.map_to("out.nc", "grid.nc")

    with rasterio.open("out.tif") as out, netCDF4.Dataset("out.nc") as grid:
        classes = out.read(1)
        assert (tuple(out.bounds), out.crs) == ((-1, -0.5, 59, 19.5), "EPSG:4326")
        assert (grid["superclass"][::-1] == classes).all()
    assert Path("out.nc").read_bytes().endswith(classes[0].astype(">i4").tobytes())
    assert ((classes == classes[0, 0]) == (np.c_[:20] < 5)).all()
    table = run.map("grid.nc")
    assert ((table.superclass == classes[0, 0]) == (table.lat >= 15)).all()


def test_windows_join_up_from_any_row(monkeypatch):
    monkeypatch.setattr("somcli.formats.pixels.BLOCK_CELLS", 1)
    bands = np.random.default_rng(0).integers(0, 9, (2, 40, 37)).astype(np.int16)
    path = save_scene("a.tif", bands, nodata=3, tiled=True, blockxsize=16, blockysize=16)
    path = Path(path).rename("a b#c!d.tif")
    expected = np.where(bands == 3, np.nan, bands).reshape(2, -1).T
    for start in (0, 5, 16 * 37, 1479):
        np.testing.assert_array_equal(values(path, start), expected[start:])


def test_files_beside_a_scene_are_not_read():
    save_scene("a.tif", np.ones((1, 2, 2), np.uint8))
    Path("a.tif.aux.xml").write_text(
        '<PAMDataset><PAMRasterBand band="1"><NoDataValue>1</NoDataValue></PAMRasterBand>'
        "</PAMDataset>"
    )
    assert (values("a.tif") == 1).all()


@pytest.mark.parametrize("n_bands", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_png_keeps_all_its_bits_and_transparent_pixels_are_blank(n_bands, dtype):
    bands = np.random.default_rng(0).integers(1, np.iinfo(dtype).max, (n_bands, 4, 5), dtype)
    bands[-1, 0, 0] = 0
    expected = bands.reshape(n_bands, -1).T.astype(float)
    if n_bands % 2 == 0:
        expected = np.where(expected[:, -1:] == 0, np.nan, expected[:, :-1])
    np.testing.assert_array_equal(values(save_scene("a.png", bands, "PNG")), expected)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_palette_gives_its_colours(name):
    picture = Image.fromarray(np.array([[1, 0]], np.uint8))
    picture.putpalette([10, 20, 30, 40, 50, 60])
    picture.save(name)
    assert values(name).tolist() == [[40, 50, 60], [10, 20, 30]]


def test_a_photograph_is_turned_upright():
    exif, pixels = Image.Exif(), np.kron([[0, 200]], np.ones((8, 8))).astype(np.uint8)
    exif[0x0112] = 6
    Image.fromarray(pixels).save("a.jpg", exif=exif)
    np.testing.assert_allclose(values("a.jpg").reshape(16, 8), np.rot90(pixels, -1), atol=2)


def test_tiny_files_that_claim_huge_pictures_are_refused():
    Image.new("L", (1, 1)).save("a.png")
    content = Path("a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 9000, 9000) + content[24:29]
    Path("a.png").write_bytes(content[:12] + header + zlib.crc32(header).to_bytes(4) + content[33:])
    side = 200_000
    rasterio.open("a.tif", "w", "GTiff", side, side, 1, dtype="uint8", sparse_ok=True).close()
    for name in ("a.png", "a.tif"):
        with pytest.raises(InputError, match="the limit is"):
            open_table(Data(path=(Path(name),)))


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
@pytest.mark.parametrize("length", [12, 900])
def test_a_truncated_picture_is_refused(name, length):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (60, 60), np.uint8)).save(name)
    Path(name).write_bytes(Path(name).read_bytes()[:length])
    with pytest.raises(InputError, match="damaged or truncated"):
        values(name)

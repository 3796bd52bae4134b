"""Read a picture or a GeoTIFF as a row for each pixel."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import ImageOps, JpegImagePlugin, PngImagePlugin

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout
from somcli.formats.limits import check_loadable, check_packing
from somcli.formats.raster import Raster
from somcli.formats.source import BLOCK_CELLS, Cells, Declared, Source, block_rows

_RGB = ["red", "green", "blue"]


class _Pixels(Source):
    """The columns are the bands, and then the coordinates."""

    _dtype: np.dtype = np.dtype(np.float32)

    def __init__(
        self, file: DataFile, bands: list[str], shape: tuple[int, int], **georeference: Any
    ) -> None:
        n_rows = math.prod(shape)
        check_packing(file.name, file.size, n_rows * max(4, len(bands)), n_rows, len(bands))
        axes = {"pixel_row": np.arange(shape[0]), "pixel_col": np.arange(shape[1])}
        self.file, self._n_bands, self._raster = file, len(bands), Raster(axes, georeference)
        names = [*bands, *self._raster.coordinates(np.arange(0))]
        beside = dict.fromkeys(range(len(bands), len(names)), "a coordinate")
        declared = Declared(not_features=beside, all_numeric=True, raster=self._raster)
        super().__init__(file.name, names, n_rows, declared)
        self.dtypes[: len(bands)] = [self._dtype] * len(bands)

    def _window(self, line: int) -> tuple[int, np.ma.MaskedArray]:
        """Return the first line of a window that holds `line`, and its (lines, columns, bands)."""
        raise NotImplementedError

    def _read(self, columns: Sequence[int], start: int) -> Iterator[Cells]:
        width, step = self._raster.shape[1], block_rows(self._n_bands)
        while start < self.estimated_rows:
            top, window = self._window(start // width)
            pixels = window.reshape(-1, self._n_bands)
            for first in range(start - top * width, len(pixels), step):
                cells = np.ma.filled(pixels[first : first + step].astype(self._dtype), np.nan)
                rows = np.arange(start, start + len(cells))
                places = self._raster.coordinates(rows) if max(columns) >= self._n_bands else {}
                beside = dict(enumerate(map(arrow.from_numpy, places.values()), self._n_bands))
                yield Cells(start, len(cells), self.row_place(start), beside, cells)
                start += len(cells)


@contextmanager
def _picture(file: DataFile) -> Iterator[Any]:
    """Open a picture without Pillow's own limit on size, since ours is checked."""
    with file.explaining(SyntaxError, ValueError), file.open() as stream:
        is_png = stream.peek(4).startswith(b"\x89PNG")
        yield (PngImagePlugin.PngImageFile if is_png else JpegImagePlugin.JpegImageFile)(stream)


class PictureSource(_Pixels):
    def __init__(self, file: DataFile, data: Data, layout: Layout | None) -> None:
        with _picture(file) as picture:
            bands = ["band_1"] if picture.mode in ("1", "L", "LA", "I", "I;16") else _RGB
            n_rows = math.prod(picture.size)  # Finding a PNG's orientation unpacks it.
            check_packing(file.name, file.size, 4 * n_rows, n_rows, len(bands))
            check_loadable(file.name, 12 * n_rows)
            is_turned = picture.getexif().get(0x0112) in (5, 6, 7, 8)
        super().__init__(file, bands, picture.size if is_turned else picture.size[::-1], crs=None)

    def _window(self, line: int) -> tuple[int, np.ma.MaskedArray]:
        with _picture(self.file) as picture:
            ImageOps.exif_transpose(picture, in_place=True)
            if picture.mode.startswith("I"):  # Converting would clip these 16 bits to 8.
                values = np.array(picture)[..., None]
                return 0, np.ma.array(values, mask=values == picture.info.get("transparency", -1))
            values = np.array(picture.convert("RGBA"))
        hidden = np.repeat(values[..., 3:] == 0, self._n_bands, axis=2)
        return 0, np.ma.array(values[..., : self._n_bands], mask=hidden)


@contextmanager
def _scene(file: DataFile) -> Iterator[Any]:
    """Open the file alone: other drivers, and files beside it, could send GDAL anywhere."""
    import rasterio
    from rasterio.errors import RasterioError

    with file.open() as stream:
        driver = "PNG" if stream.read(4) == b"\x89PNG" else "GTiff"
    with (
        file.explaining(RasterioError, ValueError),
        warnings.catch_warnings(action="ignore", category=UserWarning),
        rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR", GDAL_PAM_ENABLED="NO"),
        rasterio.open(file.path, driver=driver) as scene,
    ):
        yield scene


class SceneSource(_Pixels):
    def __init__(self, file: DataFile, data: Data, layout: Layout | None) -> None:
        with _scene(file) as scene:
            if scene.dtypes[0].startswith("complex"):
                raise InputError(f"{file.name} holds complex numbers; save their magnitudes")
            kinds = {at: kind.name for at, kind in enumerate(scene.colorinterp, 1)}
            # GDAL marks any fourth band of bytes as alpha, but lets a no-data value overrule that.
            has_alpha = scene.nodata is None and scene.count > 1
            self._alpha = [at for at in kinds if has_alpha and kinds[at] == "alpha"][-1:]
            self._bands = [at for at in kinds if at not in self._alpha]
            names = [
                scene.descriptions[at - 1] or (kinds[at] if kinds[at] in _RGB else f"band_{at}")
                for at in self._bands
            ]
            if len(set(names)) < len(names):
                names = [f"band_{at}" for at in self._bands]
            self._palette = None
            if kinds[1] == "palette":
                names, self._palette = _RGB, np.array(list(scene.colormap(1).values()))[:, :3]
            placed = {"transform": scene.transform, "crs": scene.crs}
            if scene.transform.is_identity:
                placed = {"gcps": scene.gcps[0], "crs": scene.gcps[1], "rpcs": scene.rpcs}
            (tile_height, tile_width), width = scene.block_shapes[0], scene.width
            tiles = tile_height * max(width, tile_width) * scene.count
            check_packing(file.name, file.size, tiles, tiles)
            check_loadable(f"a line of tiles of {file.name}", 8 * tiles)
            self._lines = tile_height * max(1, BLOCK_CELLS // tiles)
            self._dtype = np.result_type(np.float32, *scene.dtypes)
            super().__init__(file, names, scene.shape, **placed)
        for at in self._alpha:
            self.note(f"{file.name}: band {at} is marked as transparency, and is not a feature")

    def _window(self, line: int) -> tuple[int, np.ma.MaskedArray]:
        top, (height, width) = line - line % self._lines, self._raster.shape
        window = (top, min(top + self._lines, height)), (0, width)
        with _scene(self.file) as scene:
            values = scene.read(self._bands, window=window, masked=True)
            for at in self._alpha:
                values[:, scene.read(at, window=window) == 0] = np.ma.masked
            scales, offsets = np.array([scene.scales, scene.offsets])[:, np.array(self._bands) - 1]
        if self._palette is not None:
            hidden = np.ma.getmaskarray(values)[0, ..., None].repeat(3, axis=2)
            return top, np.ma.array(self._palette[values[0].filled(0)], mask=hidden)
        return top, values.transpose(1, 2, 0) * scales + offsets

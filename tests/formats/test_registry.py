"""What holds for every format: packing, damage, changes while reading, and refusals."""

import bz2
import gzip
import lzma
import sys
import zipfile

import numpy as np
import pandas as pd
import pyarrow.feather
import pyreadstat
import pytest
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file

from format_files import write_fcs, write_netcdf
from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats import limits
from somcli.formats.registry import FORMAT_KEYS
from somcli.tables.open import open_table
from table_reading import contents, read, refusal

VALUES = np.random.default_rng(0).integers(1, 999, (60, 2)) / 4
FRAME = pd.DataFrame(VALUES, columns=["a", "b"])
COLUMNS = {name: ("row", FRAME[name]) for name in FRAME}
ARFF = "@relation r\n@attribute a real\n@attribute b real\n@data\n"
WRITERS = {
    "csv": lambda path: FRAME.to_csv(path, index=False),
    "arff": lambda path: path.write_text(ARFF + FRAME.to_csv(index=False, header=False)),
    "svm": lambda path: dump_svmlight_file(VALUES, np.zeros(60), str(path)),
    "xlsx": lambda path: FRAME.to_excel(path, index=False),
    "parquet": lambda path: FRAME.to_parquet(path, row_group_size=11),
    "feather": lambda path: pyarrow.feather.write_feather(FRAME, path, chunksize=11),
    "npy": lambda path: np.save(path, VALUES),
    "npz": lambda path: np.savez(path, VALUES),
    "mat": lambda path: savemat(path, {"rows": VALUES}),
    "sav": lambda path: pyreadstat.write_sav(FRAME, path),
    "dta": lambda path: FRAME.to_stata(path, write_index=False),
    "xpt": lambda path: pyreadstat.write_xport(FRAME, path),
    "fcs": lambda path: write_fcs(path, VALUES, [{"N": "a"}, {"N": "b"}]),
    "nc": lambda path: write_netcdf(path, COLUMNS, "NETCDF3_CLASSIC"),
    "nc4": lambda path: write_netcdf(path, COLUMNS),
}
TEXT = ["csv", "arff", "svm"]


@pytest.fixture
def written(tmp_path):
    def write(suffix):
        WRITERS[suffix](path := tmp_path / f"table.{suffix}")
        return path

    return write


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("suffix", WRITERS)
def test_content_decides_the_format_however_it_is_packed(
    written, save, tmp_path, tiny_blocks, suffix
):
    content = written(suffix).read_bytes()
    paths = [
        save(pack(content), f"file{at}")
        for at, pack in enumerate([bytes, gzip.compress, bz2.compress, lzma.compress])
    ]
    members = {"data/": "", "data/t": content, "__MACOSX/data/._t": "x", "README.txt": "Hello"}

    for path in [*paths, zipped(tmp_path / "a.zip", members)]:
        found = read(path)
        assert found.rows == VALUES.tolist()
        assert contents(found.table, 13, 47).rows == found.rows[13:47]


def test_a_zip_archive_must_hold_one_table(tmp_path):
    two = zipped(tmp_path / "a.zip", {"a.csv": "a\n1\n", "b.csv": "b\n1\n"})
    inner = zipped(tmp_path / "b.zip", {"a.csv": "a\n1\n"}).read_bytes()

    assert "holds a.csv, b.csv" in refusal(two)
    assert "unpack it" in refusal(zipped(tmp_path / "c.zip", {"b.zip": inner}))


@pytest.mark.parametrize("suffix", [suffix for suffix in WRITERS if suffix not in TEXT])
def test_a_truncated_file_is_refused(written, suffix):
    whole = (path := written(suffix)).read_bytes()

    for size in (3, 20, 140, len(whole) // 2 + 1, len(whole) - 5):
        path.write_bytes(whole[:size])
        assert "damaged or truncated" in refusal(path)


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_a_truncated_compressed_file_is_refused(written, save, pack):
    assert "damaged or truncated" in refusal(save(pack(written("csv").read_bytes())[:-30]))


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("change", [-100, 8])
@pytest.mark.parametrize("begun", [False, True])
def test_a_file_that_changes_while_it_is_read(written, tiny_blocks, suffix, change, begun):
    path = written(suffix)
    chunks = open_table(Data(path=path)).chunks()
    if begun:
        next(chunks)
    with path.open("r+b") as file:
        file.truncate(path.stat().st_size + change)

    with pytest.raises(InputError, match="changed while it was read"):
        list(chunks)


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.bz2", "csv.xz", "csv.zip", "npz"])
def test_tight_packing_is_refused_only_for_a_large_table(tmp_path, monkeypatch, suffix):
    one_hot = np.eye(400)[np.arange(1000) % 2]
    path = tmp_path / f"a.{suffix}"
    if suffix == "npz":
        np.savez_compressed(path, one_hot)
    else:
        line = ",".join(["0.0"] * 399) + ",1.0"
        pd.Series([line] * 1000).to_csv(path, index=False, header=False, sep=";")
    monkeypatch.setattr(limits, "FREELY_UNPACKED", 100_000)
    monkeypatch.setattr(limits, "MAX_PACKING", 100)

    assert read(path).values.sum() == 1000
    monkeypatch.setattr(limits, "MAX_LOADED_BYTES", 1_000_000)
    assert "the limit is 100 times the packed size" in refusal(path)


@pytest.mark.parametrize(
    ("suffix", "library", "name"),
    [("fcs", "flowio", "FCS"), ("nc", "netCDF4", "NetCDF"), ("sav", "pyreadstat", "SPSS")],
)
def test_without_the_extra_the_message_says_how_to_get_it(
    written, monkeypatch, suffix, library, name
):
    path = written(suffix)
    monkeypatch.setitem(sys.modules, library, None)
    for reader in ("fcs", "netcdf", "statistics"):
        monkeypatch.delitem(sys.modules, f"somcli.formats.{reader}", raising=False)
    message = refusal(path)

    assert f"{name} format, which needs {library};" in message
    assert 'pip install "somcli[formats]"' in message


@pytest.mark.parametrize(
    ("name", "start", "called"),
    [
        ("a.las", b"LASF" + bytes(20) + b"\1\4", "LAS point cloud"),
        ("a.txt", b"~Version information\n VERS. 2.0 :\n", "LAS well log"),
        ("a.h5ad", b"\x89HDF\r\n\x1a\n", "h5ad"),
        ("a.h5", b"\x89HDF\r\n\x1a\n", "HDF5"),
        ("a", b"GRIB\0\0\0\2", "GRIB"),
        ("a.rds", gzip.compress(b"X\n\0\0\0\3", mtime=0), "R data"),
    ],
)
def test_known_formats_that_are_not_read_are_named(save, name, start, called):
    message = refusal(save(start + bytes(100), name))

    assert called in message
    assert "cannot be read" in message


@pytest.mark.parametrize(
    "heading", ["PAR1", "CDF", "FCS", "GRIB", "BZh9", "LASF", "FEA1", "ARROW1"]
)
def test_a_heading_is_not_taken_for_a_signature(save, heading):
    assert read(save(f"{heading},b\n1,2\n")).features == [heading, "b"]


@pytest.mark.parametrize(
    ("suffix", "setting"),
    [
        ("csv", {"sheet": "a"}),
        ("csv", {"compensate": True}),
        ("csv", {"area_weights": True}),
        ("parquet", {"header": False}),
        ("npy", {"key": "a"}),
        ("fcs", {"variable": "a"}),
        ("nc", {"skip": 1}),
    ],
)
def test_a_setting_that_cannot_apply_is_an_error(written, suffix, setting):
    assert f"data.{next(iter(setting))} does not apply" in refusal(written(suffix), **setting)


def test_every_format_key_is_a_setting():
    assert set(FORMAT_KEYS) <= set(Data.model_fields)


@pytest.mark.parametrize("address", ["https://data.invalid/a.nc", "s3://bucket.invalid/*.parquet"])
def test_an_address_is_refused_before_any_library_sees_it(tmp_path, address):
    assert f"{address} is an address" in refusal(address)
    assert f"{address} is an address" in refusal(tmp_path / address)


def test_a_glob_is_read_in_natural_order(save, tmp_path):
    for number in (10, 2, 1):
        save(f"a\n{number}\n", f"part{number}.csv")

    assert read(tmp_path / "part*.csv").rows == [[1], [2], [10]]


def test_a_folder_of_parquet_files_with_its_partitions(tmp_path):
    folder = tmp_path / "sales"
    FRAME.assign(year=[950] * 30 + [2020] * 30, city=["a/b"] * 45 + [None] * 15).to_parquet(
        folder, partition_cols=["year", "city"]
    )
    for name in ("_SUCCESS", ".part-0.parquet.crc"):
        (folder / name).touch()
    found = read(folder)

    assert sorted(found.rows) == sorted(VALUES.tolist())
    assert list(found.table.left_out) == ["year", "city"]
    assert read(folder / "**" / "*").rows == found.rows
    assert read(folder, features="year").rows == [[950]] * 30 + [[2020]] * 30
    assert set(read(folder, label="city").labels) == {"a/b", None}
    (folder / "notes.csv").touch()
    assert "notes.csv in it is not a Parquet file" in refusal(folder)

"""Opening a file as a source, by what it holds rather than by what it is called."""

import zipfile
from collections.abc import Sequence

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats.arrays import array_table, label_vector
from somcli.formats.data_file import DataFile
from somcli.formats.excel import SheetSource
from somcli.formats.layout import Layout
from somcli.formats.npy_idx import IDX_TYPES, idx_array, npy_array
from somcli.formats.npz_mat import mat_bundle, npz_bundle
from somcli.formats.source import Source
from somcli.formats.text.csv import TextSource

_SIGNATURES = {
    b"PAR1": "parquet",
    b"\x93NUMPY": "npy",
    b"MATLAB 5.0 MAT": "mat",
    b"MATLAB 7.3 MAT": "mat",
    b"\xd0\xcf\x11\xe0": "excel",
    b"PK\x03\x04": "zip",
    **{bytes([0, 0, code]): "idx" for code in IDX_TYPES},
}
_UNREADABLE = {
    b"\x89HDF": "an HDF5 file",
    b"BZh91AY": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"\x80\x04\x95": "a Python pickle",
    b"\x80\x05\x95": "a Python pickle",
    b"ARROW1": "an Arrow file",
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
}
_SUFFIXES = {".parquet": "parquet", ".npy": "npy", ".npz": "npz", ".mat": "mat", ".xlsx": "excel"}
_ARRAYS = {"npy": npy_array, "idx": idx_array}
_BUNDLES = {"npz": npz_bundle, "mat": mat_bundle}


def _unreadable(file: DataFile, what: str) -> InputError:
    return InputError(
        f"{file.name} is {what}, which cannot be read; give CSV (plain or gzipped), Excel, "
        "Parquet, .npy, .npz, .mat or IDX"
    )


def _format(file: DataFile) -> str:
    with file.open() as stream:
        start = stream.read(16)
    if not start:
        raise InputError(f"{file.name} is empty; give a table with at least one row")
    by_suffix = _SUFFIXES.get(file.path.suffix.lower(), "text")
    for signature, what in _UNREADABLE.items():
        if start.startswith(signature) and by_suffix != "mat":
            raise _unreadable(file, what)
    kind = next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), by_suffix)
    if kind == "parquet" and start[4:5] not in b"\x15\x19" and by_suffix == "text":
        return "text"  # A header that begins with a column called PAR1.
    if kind == "idx" and len(start) < 4:
        raise file.damaged("its header is incomplete")
    if kind != "zip":
        return kind
    with file.explaining(), zipfile.ZipFile(file.path) as archive:
        members = archive.namelist()
    if any(member.endswith(".npy") for member in members):
        return "npz"
    if "xl/workbook.xml" in members:
        return "excel"
    raise _unreadable(file, "a zip archive")


def open_source(
    file: DataFile, data: Data, layout: Layout | None, labels: Source | None = None
) -> Source:
    """`labels`, from a second file, help to tell which way round an array lies."""
    kind = _format(file)
    if kind in _BUNDLES:
        bundle = _BUNDLES[kind](file)
        if data.label in bundle.shapes and data.label_key is None:
            data = data.model_copy(update={"label_key": data.label, "label": None})
        return bundle.table(data, layout, labels)
    if kind in _ARRAYS:
        n_labels = labels.n_rows if labels else None
        return array_table(file.name, _ARRAYS[kind](file), data, layout, n_labels)
    if kind == "parquet":
        from somcli.formats.parquet import ParquetSource

        return ParquetSource(file, data)
    return (SheetSource if kind == "excel" else TextSource)(file, data, layout)


def _first_cells(source: Source) -> Sequence[str]:
    block = next(source.blocks([0]), None)
    return block.column(0).to_pylist() if block else []


def open_labels(file: DataFile, data: Data) -> Source:
    """The file of `data.label_path`."""
    kind = _format(file)
    if kind in _BUNDLES:
        source = _BUNDLES[kind](file).labels(data.label_key)
        source.settings = ("label_key",)
        return source
    if kind in _ARRAYS:
        return label_vector(file.name, _ARRAYS[kind](file))
    alone = Data(path=(file.path,), encoding=data.encoding, label=data.label)
    source = open_source(file, alone, None)
    if isinstance(source, TextSource) and source.dialect.cell:  # Labels may hold spaces.
        alone = alone.model_copy(update={"separator": "tab"})
        source = open_source(file, alone, None)
    # In a single column of words, the first is a class if it comes again.
    if kind != "parquet" and len(source.names) == 1 and source.names[0] in _first_cells(source):
        return open_source(file, alone.model_copy(update={"header": False}), None)
    return source

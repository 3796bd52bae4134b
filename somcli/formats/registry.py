"""List the file formats, and open a file by what it holds rather than by what it is called."""

import pkgutil
import re
from collections.abc import Sequence
from dataclasses import dataclass

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats.arrays import Bundle, StoredArray, array_table, label_vector
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout
from somcli.formats.names import listing
from somcli.formats.numbers import marks_to_follow
from somcli.formats.source import Source
from somcli.formats.text.csv import TextSource

Content = Source | StoredArray | Bundle
"""Arrays become a source only once it is known whether they hold rows or labels."""


@dataclass(frozen=True)
class Format:
    name: str
    signature: bytes | None
    """This pattern matches the file's first bytes."""
    suffixes: tuple[str, ...] = ()
    """They decide between formats with one signature, and where no signature fits."""
    reader: str | None = None
    """This names a lazily imported function: (file, data, layout) -> `Content`."""
    settings: tuple[str, ...] = ()
    """The reader follows these keys under `data`."""
    member: str | None = None
    """If the format is a zip archive, this pattern matches a name within it."""
    streams: bool = False
    """Whether the reader takes a compressed file as it is. For the others it is first unpacked."""
    remedy: str = "export its table as CSV or Parquet"
    """If the format has no reader, the user is told to do this."""


_LAYOUT_KEYS = ("header", "decimal", "skip", "skip_footer", "totals", "flags", "samples")
_TEXT_KEYS = (*_LAYOUT_KEYS, "separator", "encoding")
_ARRAY_KEYS = ("samples", "pixel_order")
_SURVEY_KEYS = ("value_labels", "encoding")
_BUNDLE_KEYS = (*_ARRAY_KEYS, "key", "label_key")
_AFTER_COMMENTS = rb"(?:\xef\xbb\xbf)?(?:\s|[%#].*)*+"
_ARFF = _AFTER_COMMENTS + rb"(?i:@relation)\s"
_LIBSVM = _AFTER_COMMENTS + (
    rb"(?:[-+\d.]++ *\r?\n)*+"  # A row of zeros has only its label.
    rb"[-+\d.,eE]++(?:[ \t]+(?:\d+|qid):[-+\d.eE]++)++[ \t\r]*(?:[#\n]|[\d:]*$)"
)
_HDF5 = rb"\x89HDF"

TEXT = Format("text", None, (), "text.csv:read_text", _TEXT_KEYS, streams=True)
FORMATS = (
    TEXT,
    Format(
        "Excel or ODS", rb"\xd0\xcf\x11\xe0", (".xlsx", ".xlsb", ".ods"), "excel:read_sheet",
        (*_LAYOUT_KEYS, "sheet"), member=r"xl/workbook\.(xml|bin)|content\.xml",
    ),
    Format("Parquet", rb"PAR1[\x15\x19]", (".parquet",), "arrow_files:ParquetSource", ("decimal",)),
    Format(
        "Feather", rb"ARROW1\0\0", (".feather", ".arrow"), "arrow_files:FeatherSource", ("decimal",)
    ),
    Format(".npy", rb"\x93NUMPY", (".npy",), "arrays:read_npy", _ARRAY_KEYS, streams=True),
    Format("IDX", rb"\0\0[\x08\x09\x0b-\x0e]", (), "arrays:read_idx", _ARRAY_KEYS, streams=True),
    Format(".npz", None, (".npz",), "arrays:read_npz", _BUNDLE_KEYS, member=r".*\.npy"),
    Format(
        "MATLAB", rb"MATLAB 5\.\d MAT", (".mat",), "arrays:read_mat", _BUNDLE_KEYS, streams=True
    ),
    Format("ARFF", _ARFF, (".arff",), "arff:ArffSource", ("encoding",), streams=True),
    Format("libsvm", _LIBSVM, (".svm", ".libsvm", ".svmlight"), "libsvm:LibsvmSource"),
    Format("SPSS", rb"\$FL[23]@", (".sav", ".zsav"), "statistics:read_spss", _SURVEY_KEYS),
    Format(
        "Stata", rb"<stata_dta>|[h-s][\x01\x02]\x01", (".dta",), "statistics:read_stata",
        _SURVEY_KEYS,
    ),
    Format("SAS", rb"\0{12}\xc2\xea\x81\x60", (".sas7bdat",), "statistics:read_sas", ("encoding",)),
    Format(
        "SAS transport", rb"HEADER RECORD\*{7}LIB", (".xpt",), "statistics:read_sas_transport",
        ("encoding",),
    ),
    Format("FCS", rb"FCS\d\.\d    ", (".fcs",), "fcs:FcsSource", ("compensate",)),
    Format(
        "NetCDF", rb"CDF[\x01\x02\x05]|" + _HDF5, (".nc", ".nc4"), "netcdf:read_netcdf",
        ("variable", "samples", "area_weights"),
    ),
    Format("GeoTIFF", rb"II[*+]\0|MM\0[*+]", (), "pixels:SceneSource"),
    # Pillow would keep only 8 of these bits.
    Format("16-bit colour PNG", rb"\x89PNG(?s:.{20})\x10[\x02\x04\x06]", (), "pixels:SceneSource"),
    Format("PNG or JPEG", rb"\x89PNG|\xff\xd8\xff", (), "pixels:PictureSource"),
    Format("a Feather file of version 1", rb"FEA1(?s:.{0,99})\0", remedy="save it as version 2"),
    Format("an Arrow stream", rb"\xff{4}(?s:..)\0\0", (".arrows",)),
    Format("a MATLAB v7.3 file", rb"MATLAB 7\.3 MAT", remedy="save it with save(..., '-v7')"),
    Format("an SPSS portable file", None, (".por",), remedy="save it as .sav"),
    Format(
        "an AnnData (h5ad) file", _HDF5, (".h5ad",),
        remedy="save its table with adata.to_df().to_parquet(...)",
    ),
    Format("an HDF5 file", _HDF5, (".h5", ".hdf5", ".hdf", ".he5", ".loom", ".mat")),
    Format("an HDF4 file", rb"\x0e\x03\x13\x01", remedy="convert it to NetCDF"),
    Format(
        "a GRIB file", rb"(?s:.{0,64})GRIB(?s:...)[\x01\x02]", (".grib", ".grib2", ".grb", ".grb2"),
        remedy="convert it to NetCDF, as cdo -f nc copy does",
    ),
    Format("a LAS point cloud", rb"LASF(?s:.{20})\x01", (".laz",)),
    Format("a LAS well log", _AFTER_COMMENTS + rb"~[Vv].*\s+(?:#.*\s+)*VERS", (".las",)),
    Format(
        "a MatrixMarket file", rb"%%MatrixMarket\s",
        remedy="save scipy.io.mmread(...) as a dense array in .npy",
    ),
    Format(
        "a .ts file of time series", _AFTER_COMMENTS + rb"(?i:@problemName|@timeStamps)\s",
        remedy="save it as CSV, with one series in each row",
    ),
    Format("an R data file", rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]", (".rds", ".rdata", ".rda")),
    Format("an SQLite database", rb"SQLite format 3\0"),
    Format("a Python pickle", rb"\x80[\x04\x05]\x95"),
    Format("a PDF", rb"%PDF"),
    Format("a tar archive", rb"(?s:.{257})ustar(\0|  \0)", remedy="unpack it"),
    Format("a zstd, 7z or RAR archive", rb"\(\xb5/\xfd|7z\xbc\xaf|Rar!\x1a", remedy="unpack it"),
)  # fmt: skip

FORMAT_KEYS = tuple(dict.fromkeys(key for kind in FORMATS for key in kind.settings))
"""These keys under `data` say how a file is read."""

_NOT_A_TABLE = re.compile(
    r"(^|/)(\.|__MACOSX/|(read_?me|licen[cs]e|index)(\.txt)?$)|(/|\.(md|pdf|docx?|html?|names))$",
    re.IGNORECASE,
)


def identify(file: DataFile, *, in_archive: bool = False) -> tuple[Format, DataFile]:
    """Return the format and the file to read, which for a zip archive is the table inside."""
    with file.open() as stream:
        start = stream.read(1 << 16)
    if not start:
        raise InputError(f"{file.name} is empty; give a table with at least one row")
    if not start.startswith(b"PK\x03\x04"):
        signed = [kind for kind in FORMATS if kind.signature and re.match(kind.signature, start)]
        named = [kind for kind in signed or FORMATS if file.suffix in kind.suffixes]
        return [*named, *signed, TEXT][0], file
    file = file.unpacked()
    members = file.members()
    for kind in FORMATS:
        if kind.member and any(re.fullmatch(kind.member, member) for member in members):
            return kind, file
    tables = [member for member in members if not _NOT_A_TABLE.search(member)]
    if len(tables) != 1 or in_archive:
        raise InputError(
            f"{file.name} is a zip archive that holds {listing(tables) or 'no table'}, and only "
            "one with a single table can be read; unpack it, and name the files"
        )
    return identify(file.within(tables[0]), in_archive=True)


def _read(file: DataFile, data: Data, layout: Layout | None) -> tuple[Format, Content]:
    kind, file = identify(file)
    if kind.reader is None:
        raise InputError(f"{file.name} is {kind.name}, which cannot be read; {kind.remedy}")
    try:
        reader = pkgutil.resolve_name(f"{__package__}.{kind.reader}")
        return kind, reader(file if kind.streams else file.unpacked(), data, layout)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{file.name} is in {kind.name} format, which needs {error.name}; "
            'install it with: pip install "somcli[formats]"'
        ) from error


def open_source(
    file: DataFile, data: Data, layout: Layout | None, labels: Source | None = None
) -> Source:
    """Open one file. `labels`, from a second file, help to tell which way round an array lies."""
    kind, source = _read(file, data, layout)
    if isinstance(source, StoredArray):
        source = array_table(file.name, source, data, layout, labels)
    elif isinstance(source, Bundle):
        source = source.table(data, layout, labels)
    source.origin, source.settings = file, kind.settings
    return source


def open_sources(
    files: Sequence[DataFile], data: Data, layout: Layout | None, labels: Source | None = None
) -> list[Source]:
    """Open the files of one table, so that all are read alike."""
    sources = [open_source(file, data, layout, labels) for file in files]
    trained = layout.decimal_mark if layout and not data.decimal else None
    marks = marks_to_follow({source.name: source.number_format for source in sources}, trained)
    for index, source in enumerate(sources):
        if source.name in marks:
            marked = data.updated(decimal=marks[source.name])
            sources[index] = open_source(files[index], marked, layout, labels)
    for source in sources if sources[1:] else ():
        source.settle_with(sources)
    return sources


def _begins_with_a_class(source: Source) -> bool:
    """Tell whether a single column's heading is really a label, since it comes again below."""
    block = next(source.blocks([0]), None) if len(source.names) == 1 else None
    return block is not None and source.names[0] in block.column(0).to_pylist()


def open_labels(file: DataFile, data: Data) -> Source:
    """Open the file of `data.label_path`."""
    alone = Data(path=(file.path,), encoding=data.encoding, label=data.label)
    kind, source = _read(file, alone, None)
    if isinstance(source, StoredArray):
        source = label_vector(file.name, source)
    elif isinstance(source, Bundle):
        source = source.labels(data.label_key)
    if isinstance(source, TextSource) and source.parser.dialect.cell:  # Labels may hold spaces.
        alone = alone.updated(separator="tab")
        source = open_source(file, alone, None)
    if "header" in kind.settings and _begins_with_a_class(source):
        source = open_source(file, alone.updated(header=False), None)
    source.origin = file
    source.settings = tuple(key for key in kind.settings if key in ("encoding", "label_key"))
    return source


def check_settings(data: Data, sources: Sequence[Source], labels: Source | None) -> None:
    """Refuse a format key that none of the sources follows."""
    followed = {key for source in sources for key in source.settings}
    if not any(source.labels for source in sources):
        followed.discard("label_key")
    followed.update(labels.settings if labels else ())
    for key in FORMAT_KEYS:
        if getattr(data, key) is not None and key not in followed:
            formats = ", ".join(kind.name for kind in FORMATS if key in kind.settings)
            raise InputError(
                f"data.{key} does not apply to {sources[0].name}; remove it (it is for {formats})"
            )

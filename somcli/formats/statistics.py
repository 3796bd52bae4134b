"""The files of SPSS, Stata and SAS, loaded whole. User-defined missing values are missing."""

import copy
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyreadstat

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats import arrow
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout, Reading
from somcli.formats.limits import check_columns, check_loadable
from somcli.formats.names import listing
from somcli.formats.source import LoadedColumns, Source

_BYTES_PER_CELL = 40
"""pyreadstat holds each as a Python object."""
_TRANSPORT_RECORD = 80


def _load(read: Callable[..., Any], file: DataFile, encoding: str | None) -> tuple[Any, Any]:
    def load(**options: Any) -> tuple[Any, Any]:
        if encoding:
            options["encoding"] = encoding
        with file.explaining(pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError):
            try:
                with file.open() as stream:
                    return read(stream, **options)
            except (UnicodeError, pyreadstat.ReadstatError) as error:
                if isinstance(error, UnicodeError) or "encoding" in str(error):
                    raise InputError(
                        f"{file.name} has text in another encoding than it declares ({error}); "
                        "set data.encoding, for example to cp1252"
                    ) from error
                raise

    _, meta = load(metadataonly=True)
    check_columns(file.name, meta.number_columns)
    n_cells = meta.number_columns * meta.number_rows if meta.number_rows else file.size // 8
    check_loadable(file.name, max(file.size, n_cells * _BYTES_PER_CELL))
    return load()


def _column(values: Any) -> pa.Array:
    if values.dtype.kind in "iuf":
        return arrow.from_numpy(values.to_numpy())
    pairs = zip(values.tolist(), values.isna(), strict=True)
    return arrow.texts(None if missing else str(value) or None for value, missing in pairs)


def _labelled(codes: pa.Array, labels: Mapping[Any, str]) -> pa.Array:
    """A code that has no label stands for itself."""
    encoded = codes.dictionary_encode()
    plain = arrow.as_text(encoded.dictionary).to_pylist()
    pairs = zip(encoded.dictionary.to_pylist(), plain, strict=True)
    return arrow.texts(labels.get(code) or text for code, text in pairs).take(encoded.indices)


class StatisticsSource(LoadedColumns):
    """A variable is read as its value labels if every value that occurs has one."""

    def __init__(
        self, read: Callable[..., Any], file: DataFile, data: Data, layout: Layout | None
    ) -> None:
        frame, meta = _load(read, file, data.encoding)
        names = list(frame)
        super().__init__(file.name, names, [_column(frame[name]) for name in names])
        self._codes = dict(zip(names, self.columns, strict=True))
        self._labels = {} if data.value_labels is False else meta.variable_value_labels
        self._trained = layout.reading.labelled if layout else None
        self._numeric = set(layout.features) - set(layout.categorical) if layout else set()
        self._apply_labels(self._wholly_labelled([self]))

    def _occurring(self, name: str) -> set[Any]:
        return set(pc.unique(self._codes[name]).drop_null().to_pylist())

    def _wholly_labelled(self, sources: Sequence["StatisticsSource"]) -> Collection[str]:
        if self._trained is not None:
            return self._trained
        return [
            name
            for name in self._labels
            if name not in self._numeric
            and all(
                source._occurring(name) <= source._labels.get(name, {}).keys()
                for source in sources
                if name in source._codes
            )
        ]

    def _apply_labels(self, labelled: Collection[str]) -> None:
        self.columns = [
            _labelled(codes, self._labels.get(name, {})) if name in labelled else codes
            for name, codes in self._codes.items()
        ]
        self.text_columns = {at for at, name in enumerate(self._codes) if name in labelled}
        self.reading = Reading(labelled=tuple(labelled))
        self.notes = []
        if partly := [
            name
            for name, labels in self._labels.items()
            if name not in labelled and self._occurring(name) & labels.keys()
        ]:
            self.note(
                f"{self.name}: {listing(partly)} kept their numbers, not their value labels; "
                "list any code that means no answer under data.missing"
            )

    def among(self, sources: Sequence[Source]) -> Source:
        alike = [source for source in sources if isinstance(source, StatisticsSource)]
        if len(alike) == 1:
            return self
        together = copy.copy(self)
        together._apply_labels(self._wholly_labelled(alike))
        return together


read_spss = partial(StatisticsSource, pyreadstat.read_sav)
read_stata = partial(StatisticsSource, pyreadstat.read_dta)
read_sas = partial(StatisticsSource, pyreadstat.read_sas7bdat)


def read_sas_transport(file: DataFile, data: Data, layout: Layout | None) -> Source:
    if file.size % _TRANSPORT_RECORD:  # It has no count of rows that would show a loss.
        raise file.damaged("it ends within a record")
    return StatisticsSource(pyreadstat.read_xport, file, data, layout)

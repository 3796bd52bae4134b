"""Read and write flow and mass cytometry files (FCS 2.0 to 3.2), with a row for each event.

FlowIO reads the keywords. The events are read here, since it would load them all at once, and its
powers of ten would differ between processors.
"""

import io
import math
import re
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import flowio
import numpy as np
from flowio.exceptions import FlowIOException

from somcli.config.data import Data
from somcli.core.logarithm import exp
from somcli.errors import InputError
from somcli.files import atomic
from somcli.formats.arrays import StoredArray
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout, Reading
from somcli.formats.source import Cells, Declared, Source, exact_dtype

_LN_10 = 2.302585092994046
_BYTE_ORDERS = {"1,2,3,4": "<", "1,2": "<", "4,3,2,1": ">", "2,1": ">"}
_TYPES = {"I8": "u1", "I16": "u2", "I32": "u4", "I64": "u8", "F32": "f4", "D64": "f8"}
_BLOCK_BYTES = 1 << 19
"""A block of this size stays in the processor's cache while channels are compensated."""
_BOOKKEEPING = re.compile(
    r"(?i)hdr-(t|ce|se|v)|time([ _]?(stamp|[lm]sw))?|t[lm]sw|index"
    r"|(event|cell)[ _]?(#|count|id|index|no|num|number)"
)
"""These are the names and types (`$PnTYPE`) of an instrument's clocks and counters."""
_RESULT = re.compile(r"(som_)+(unit|superclass)")
_STORAGE = re.compile(r"(p\d+)?datatype|p\d+e")


def _offset(written: str | bytes) -> int:
    """Return 0 for an offset that is blank or no number."""
    return int(written) if written.strip().isdigit() else 0


def _segment(stream: IO[bytes], first: int, last: int) -> bytes:
    """Return a segment of keywords, closed by its delimiter."""
    size = stream.seek(0, io.SEEK_END)
    stream.seek(min(first, size))
    text = stream.read(max(0, min(last, size) + 1 - first)).rstrip(b" \0") if first else b""
    return text.removesuffix(text[:1]) + text[:1]


def _parsed(text: bytes) -> Any:
    """Hand FlowIO the keywords alone, since it stops at offsets that are blank or wrong."""
    # Instruments write keywords with no value, which FlowIO would join to the next keyword.
    unwanted = rb"(?i)/\$[^/]+/ *(?=/[^/])|/\$(BEGIN|END)ANALYSIS/[^/]+"
    text = re.sub(unwanted.replace(b"/", re.escape(text[:1])), b"", text)
    header = b"FCS2.0    " + b"%8d" * 6 % (58, 57 + len(text), 0, 0, 0, 0)
    return flowio.FlowData(io.BytesIO(header + text), only_text=True, nextdata_offset=0)


def _keywords(file: DataFile) -> tuple[Any, tuple[int, int]]:
    """Return the keywords, with the supplemental ones, and the header's offsets of the events."""
    with file.open() as stream:
        header = stream.read(42)
        offsets = [_offset(header[at : at + 8]) for at in range(10, 42, 8)]
        text = _segment(stream, *offsets[:2])
        fcs = _parsed(text)
        more = _segment(stream, *(_offset(fcs.text.get(k, "")) for k in ("beginstext", "endstext")))
    if more[:1] == text[:1]:  # Some instruments keep other things than keywords there.
        fcs = _parsed(text + more[1:])
    return fcs, (offsets[2], offsets[3])


def _names(channels: Sequence[dict[str, Any]]) -> list[str]:
    """Name each channel by its marker, or else its detector. A repeated marker gets both."""
    pairs = [(channel["pns"].strip(), channel["pnn"].strip()) for channel in channels]
    counts = Counter(marker or detector for marker, detector in pairs)
    return [
        f"{marker} ({detector})" if marker and counts[marker] > 1 else marker or detector
        for marker, detector in pairs
    ]


def _inverse(matrix: np.ndarray) -> np.ndarray | None:
    """Invert by Gauss-Jordan elimination, as LAPACK rounds by processor. None means singular."""
    size = len(matrix)
    both = np.hstack([matrix, np.eye(size)])
    for at in range(size):
        pivot = at + int(np.abs(both[at:, at]).argmax())
        if not abs(both[pivot, at]) > 1e-12:
            return None
        both[[at, pivot]] = both[[pivot, at]]
        row = both[at] / both[at, at]
        both -= np.outer(both[:, at], row)
        both[at] = row
    return both[:, size:]


class FcsSource(Source):
    def __init__(self, file: DataFile, data: Data, layout: Layout | None) -> None:
        self.file = file
        compensate = data.compensate
        if compensate is None:
            compensate = layout is not None and layout.reading.compensated
        with file.explaining(FlowIOException, ValueError, LookupError, re.error):
            fcs, by_header = _keywords(file)
            self._text = text = {key: value.strip() for key, value in fcs.text.items()}
            self._channels = [fcs.channels[n] for n in range(1, fcs.channel_count + 1)]
            super().__init__(
                file.name, _names(self._channels), fcs.event_count, Declared(all_numeric=True)
            )
            self._event = self._event_type()
            offset = self._find_events(by_header)
            self._events = StoredArray(file, offset, (fcs.event_count,), self._event)
            self._step = max(1, _BLOCK_BYTES // self._event.itemsize)
            detectors = [channel["pnn"].strip() for channel in self._channels]
            clocks = [at for at, name in enumerate(detectors) if name.lower() == "time"]
            self._time_steps = dict.fromkeys(clocks, self._time_step() if clocks else 1)
            self._unmixing = self._read_spillover(detectors) if compensate else None
        self.declared.not_features = reasons = {}
        for at, (channel, detector) in enumerate(zip(self._channels, detectors, strict=True)):
            names = self.names[at], detector, text.get(f"p{at + 1}type", "")
            if _RESULT.fullmatch(detector):
                reasons[at] = "a result of som map"
            elif at in clocks:
                reasons[at] = "the time of the event"
            elif any(map(_BOOKKEEPING.fullmatch, names)):
                reasons[at] = "a clock or counter of the instrument"
            scaled = channel["pne"][0] or channel["png"] not in (0, 1) or at in clocks
            if not scaled and not (self._unmixing and at in self._unmixing[0]):
                self.dtypes[at] = exact_dtype(self._event[at])
        self.reading = Reading(compensated=compensate)
        if text.get("nextdata", "").strip("0"):
            self.note(f"{file.name} holds several data sets, of which the first was read")

    def _time_step(self) -> float:
        written = self._text.get("timestep") or "1"
        with suppress(ValueError):
            if 0 < (step := float(written.replace(",", "."))) < math.inf:
                return step
        self.note(f"{self.name}: times are as stored, since $TIMESTEP is {written[:20]!r}")
        return 1

    def _event_type(self) -> np.dtype:
        text, numbers = self._text, range(1, len(self.names) + 1)
        kinds = [
            text.get(f"p{n}datatype", text["datatype"]).upper() + text[f"p{n}b"].lstrip("0")
            for n in numbers
        ]
        order, mode = text["byteord"].replace(" ", ""), text.get("mode", "L").upper()
        if mode != "L" or order not in _BYTE_ORDERS or not set(kinds) <= _TYPES.keys():
            raise InputError(
                f"{self.name} stores its events in a way that cannot be read (mode {mode}, byte "
                f"order {order}, types {', '.join(sorted(set(kinds)))}); export it as FCS 3.1"
            )
        return np.dtype([("", _BYTE_ORDERS[order] + _TYPES[kind]) for kind in kinds])

    def _find_events(self, by_header: tuple[int, int]) -> int:
        """Return the events' offset. The header and the keywords give one, and either may err."""
        size = self.estimated_rows * self._event.itemsize
        by_keywords = [_offset(self._text.get(key, "")) for key in ("begindata", "enddata")]
        fitting = [
            (first, last)
            for first, last in (by_keywords, by_header)
            if 0 < first <= self.file.size - size
            # The end may be blank or a byte short, and is not needed if the events end the file.
            and (not last or first + size <= last + 2 or first + size == self.file.size)
        ]
        if size and not fitting:
            raise self.file.damaged(f"it has no room for its {self.estimated_rows:,} events")
        return min(fitting, key=lambda at: abs(at[1] + 1 - at[0] - size))[0] if size else 0

    def _read_spillover(self, detectors: list[str]) -> tuple[list[int], np.ndarray]:
        """Return the channels of the spillover matrix, and its inverse."""
        remedy = "set data.compensate to false, and compensate it in your cytometry software"
        written = self._text.get("spillover") or self._text.get("spill") or "0"
        count, *items = (item.strip() for item in written.split(","))
        if not (size := int(count)):
            other = ", only a $COMP matrix, which names no channels" if "comp" in self._text else ""
            raise InputError(f"{self.name} has no spillover matrix{other}; {remedy}")
        known = {str(at + 1): at for at in range(len(detectors))}
        known |= {name: at for names in (self.names, detectors) for at, name in enumerate(names)}
        for name in items[:size]:
            if name not in known:
                raise InputError(
                    f"{self.name} lacks the channel {name!r} of its spillover matrix; {remedy}"
                )
        inverse = _inverse(np.array(items[size:], np.float64).reshape(size, size))
        if inverse is None:
            raise InputError(f"{self.name} has a spillover matrix with no inverse; {remedy}")
        return [known[name] for name in items[:size]], inverse

    def _linear(self, column: int, stored: np.ndarray, *, keep_gain: bool = False) -> np.ndarray:
        """Return a channel's values as they were before the instrument amplified them."""
        channel = self._channels[column]
        (decades, at_zero), top, gain = channel["pne"], channel["pnr"], channel["png"]
        if stored.dtype.kind == "u" and 1 < top < 2 ** (8 * stored.itemsize - 1) + 1:
            stored = stored & (2 ** (int(top) - 1).bit_length() - 1)  # Higher bits are flags.
        if column in self._time_steps:
            return stored if keep_gain else stored * np.float64(self._time_steps[column])
        if decades:
            return at_zero * exp(stored * np.float64(_LN_10 * decades / top))
        return stored if keep_gain or gain in (0, 1) else stored / np.float64(gain)

    def _values(self, events: np.ndarray) -> np.ndarray:
        values = np.empty((len(self.names), len(events)))
        for column, name in enumerate(self._event.names or ()):
            values[column] = self._linear(column, events[name])
        if self._unmixing is not None:
            columns, inverse = self._unmixing
            unmixed = np.zeros((len(columns), len(events)))
            for column, shares in zip(columns, inverse, strict=True):  # In order, unlike BLAS.
                unmixed += np.multiply.outer(shares, values[column])
            values[columns] = unmixed
        return values.T

    def _read(self, columns: Sequence[int], start: int) -> Iterator[Cells]:
        for events in self._events.slabs(0, start, self._step):
            yield Cells(start, len(events), self.row_place(start), array=self._values(events))
            start += len(events)

    def write_copy(self, target: Path, added: Mapping[str, np.ndarray]) -> None:
        """Write the uncompensated events and the keywords, with `added` channels of integers."""
        width = len(self.names)
        # FlowIO cannot write a value that is blank, or has its delimiter at either end.
        text = {key.replace("/", "//"): value.strip("/") for key, value in self._text.items()}
        text = {key: value for key, value in text.items() if value and not _STORAGE.fullmatch(key)}
        text["originality"] = "DataModified"
        for at, channel in enumerate(self._channels):
            decades, at_zero = channel["pne"]
            if decades and at not in self._time_steps:  # The standard has floats only as linear.
                text |= {f"p{at + 1}g": "1", f"p{at + 1}r": str(math.ceil(at_zero * 10**decades))}
        for number, cells in enumerate(added.values(), width + 1):
            text |= {f"p{number}g": "1", f"p{number}r": str(cells.max() + 2)}

        floats = array("f", [0]) * (self.estimated_rows * (width + len(added)))
        values = np.frombuffer(floats, np.float32).reshape(self.estimated_rows, -1)
        values[:, width:] = np.transpose(list(added.values()))
        for number, events in enumerate(self._events.slabs(0, 0, self._step)):
            block = values[number * self._step :][: len(events)]
            for at, name in enumerate(self._event.names or ()):
                block[:, at] = self._linear(at, events[name], keep_gain=True)
        detectors, markers = ([*(c[key] for c in self._channels), *added] for key in ("pnn", "pns"))
        with atomic(target) as partial, partial.open("wb") as stream:
            flowio.create_fcs(stream, floats, detectors, markers, text)

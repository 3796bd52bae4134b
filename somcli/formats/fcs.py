"""Flow and mass cytometry files (FCS 2.0 to 3.1): a row for each event.

FlowIO reads the keywords. The events are read here, since it would load them all at once, and
its powers of ten would differ between processors.
"""

import mmap
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import flowio
import numpy as np
from flowio.exceptions import FlowIOException

from somcli.config.data import Data
from somcli.core.schedules import portable_exp
from somcli.errors import InputError
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout, Reading
from somcli.formats.source import Cells, Source, exact_dtype

_LN_10 = 2.302585092994046
_BYTE_ORDERS = {"1,2,3,4": "<", "1,2": "<", "4,3,2,1": ">", "2,1": ">"}
_TYPES = {"I8": "u1", "I16": "u2", "I32": "u4", "I64": "u8", "F32": "f4", "D64": "f8"}
_BLOCK_BYTES = 1 << 19
"""Small enough to stay in the processor's cache while channels are compensated."""


def _keywords(file: DataFile) -> Any:
    with file.open() as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY) as content:
        # Instruments write keywords with no value, which FlowIO would join to the next keyword.
        text = slice(int(content[10:18]), int(content[18:26]) + 1)
        mark = re.escape(content[text][:1])
        empty = rb"|\$[^|]+|(?=|[^|])".replace(b"|", mark)
        content[text] = re.sub(empty, lambda found: b" " * len(found[0]), content[text])
        return flowio.FlowData(content, only_text=True, nextdata_offset=0, use_header_offsets=True)


def _names(channels: Sequence[dict[str, Any]]) -> list[str]:
    """Markers, or else detectors. A marker that several channels measure gets both."""
    pairs = [(channel["pns"].strip(), channel["pnn"].strip()) for channel in channels]
    counts = Counter(marker or detector for marker, detector in pairs)
    return [
        f"{marker} ({detector})" if marker and counts[marker] > 1 else marker or detector
        for marker, detector in pairs
    ]


def _inverse(matrix: np.ndarray) -> np.ndarray | None:
    """By Gauss-Jordan elimination, as LAPACK rounds by processor. None if there is none."""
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
    all_numeric = True

    def __init__(self, file: DataFile, data: Data, layout: Layout | None) -> None:
        self.file = file
        compensate = data.compensate
        if compensate is None:
            compensate = layout is not None and layout.reading.compensated
        with file.explaining(FlowIOException, ValueError, LookupError, re.error):
            fcs = _keywords(file)
            text = {key: value.strip() for key, value in fcs.text.items()}
            self._channels = [fcs.channels[n] for n in range(1, fcs.channel_count + 1)]
            super().__init__(file.name, _names(self._channels), fcs.event_count)
            self._event = self._event_type(text)
            self._offset = self._find_events(fcs.header, text)
            detectors = [channel["pnn"].strip() for channel in self._channels]
            clocks = [at for at, name in enumerate(detectors) if name.lower() == "time"]
            self._time_steps = dict.fromkeys(clocks, float(text.get("timestep") or 1))
            self._unmixing = self._read_spillover(text, detectors) if compensate else None
        self.not_features = dict.fromkeys(clocks, "the time of the event")
        self.reading = Reading(compensated=compensate)
        if text.get("nextdata", "").strip("0"):
            self.note(f"{file.name} holds several data sets, of which the first was read")

    def _event_type(self, text: dict[str, str]) -> np.dtype:
        numbers = range(1, len(self.names) + 1)
        kinds = [f"{text['datatype'].upper()}{text[f'p{n}b'].lstrip('0')}" for n in numbers]
        order, mode = text["byteord"].replace(" ", ""), text.get("mode", "L").upper()
        if mode != "L" or order not in _BYTE_ORDERS or not set(kinds) <= _TYPES.keys():
            raise InputError(
                f"{self.name} stores its events in a way that cannot be read (mode {mode}, byte "
                f"order {order}, types {', '.join(sorted(set(kinds)))}); export it as FCS 3.1"
            )
        return np.dtype([("", _BYTE_ORDERS[order] + _TYPES[kind]) for kind in kinds])

    def _find_events(self, header: dict[str, Any], text: dict[str, str]) -> int:
        """The header and the keywords both say where they lie, and either may be wrong."""
        size = self.estimated_rows * self._event.itemsize
        claims = [
            (int(text.get("begindata") or 0), int(text.get("enddata") or 0)),
            (header["data_start"], header["data_stop"]),
        ]
        fitting = [
            (first, last)
            for first, last in claims
            if first > 0 and first + size <= min(last + 1, self.file.size)
        ]
        if size and not fitting:
            raise self.file.damaged(f"it has no room for its {self.estimated_rows:,} events")
        return min(fitting, key=lambda claim: claim[1] - claim[0])[0] if size else 0

    def _read_spillover(
        self, text: dict[str, str], detectors: list[str]
    ) -> tuple[list[int], np.ndarray]:
        """The channels of the matrix, and its inverse."""
        remedy = "set data.compensate to false, and compensate it in your cytometry software"
        written = text.get("spillover") or text.get("spill") or "0"
        count, *items = (item.strip() for item in written.split(","))
        if not (size := int(count)):
            raise InputError(f"{self.name} has no spillover matrix; {remedy}")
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

    def _is_as_stored(self, column: int) -> bool:
        channel = self._channels[column]
        unmixed = self._unmixing is not None and column in self._unmixing[0]
        scaled = channel["pne"][0] or channel["png"] not in (0, 1) or column in self._time_steps
        return not (unmixed or scaled)

    def dtype(self, column: int) -> np.dtype:
        return exact_dtype(self._event[column] if self._is_as_stored(column) else np.dtype(float))

    def _linear(self, column: int, stored: np.ndarray) -> np.ndarray:
        """A channel's values before the instrument amplified them."""
        channel = self._channels[column]
        (decades, at_zero), top = channel["pne"], channel["pnr"]
        if stored.dtype.kind == "u" and 1 < top < 2 ** (8 * stored.itemsize - 1) + 1:
            stored = stored & (2 ** (int(top) - 1).bit_length() - 1)  # Higher bits are flags.
        if column in self._time_steps:
            return stored * np.float64(self._time_steps[column])
        if decades:
            return at_zero * portable_exp(stored * np.float64(_LN_10 * decades / top))
        return stored if channel["png"] in (0, 1) else stored / np.float64(channel["png"])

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

    def blocks(
        self,
        columns: Sequence[int],
        start: int = 0,
        numeric: Collection[int] = (),
        threads: int = 1,
    ) -> Iterator[Cells]:
        size = self._event.itemsize
        step = max(1, _BLOCK_BYTES // size)
        with self.file.open() as stream:
            stream.seek(self._offset + start * size)
            for first in range(start, self.estimated_rows, step):
                count = min(step, self.estimated_rows - first)
                events = np.frombuffer(stream.read(count * size), self._event, count)
                yield Cells(first, count, self._values(events), self.row_place(first))

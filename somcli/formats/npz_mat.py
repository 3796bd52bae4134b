"""Read files that hold several named arrays: NumPy's .npz and MATLAB's .mat."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from somcli.config.data import Data
from somcli.errors import InputError
from somcli.formats.arrays import (
    Array,
    array_table,
    is_vector,
    label_vector,
    npy_header,
    shape_text,
    table_size,
)
from somcli.formats.data_file import DataFile
from somcli.formats.layout import Layout
from somcli.formats.limits import check_loadable, check_packing
from somcli.formats.names import listing
from somcli.formats.source import Source

_LABEL_NAME = re.compile(r"label|class|target|(^|_)y($|_)|^y(train|test)|^gnd$", re.IGNORECASE)
_MATLAB_BYTES = {"logical": 1, "int8": 1, "uint8": 1, "int16": 2, "uint16": 2, "single": 4}


@dataclass(frozen=True)
class Bundle:
    """A bundle chooses which of a file's arrays holds the rows, and which the labels."""

    name: str
    shapes: dict[str, tuple[int, ...]]
    load: Callable[[str], Array]
    matlab: bool = False

    def _pick(self, wanted: str | None, candidates: list[str], setting: str) -> str:
        if wanted is None and len(candidates) == 1:
            return candidates[0]
        if wanted in self.shapes:
            return str(wanted)
        problem = f"has no array {wanted!r}" if wanted else "has no single obvious array to read"
        arrays = listing([f"{key} ({shape_text(shape)})" for key, shape in self.shapes.items()])
        raise InputError(f"{self.name} {problem}; set data.{setting} to one of: {arrays}")

    def _vectors(self) -> list[str]:
        return [key for key, shape in self.shapes.items() if is_vector(shape)]

    def labels(self, key: str | None) -> Source:
        key = self._pick(key, self._vectors(), "label_key")
        return label_vector(f"{self.name}, array {key!r}", self.load(key))

    def _repeats(self, key: str) -> bool:
        """Tell whether a vector's values repeat, as classes do and ids or measurements do not."""
        try:
            first = next(self.labels(key).blocks([0])).column(0)[:10_000]
        except InputError:  # Pickled objects and the like are no labels.
            return False
        return 2 * len(first.unique()) <= len(first)

    def _obvious_labels(self, key: str) -> str | None:
        lengths = {*self.shapes[key][:1], *self.shapes[key][-1:]} - {0}
        vectors = [other for other in self._vectors() if other != key]
        fitting = [other for other in vectors if math.prod(self.shapes[other]) in lengths]
        # A lone vector called labels counts even at the wrong length, which is then reported.
        named = list(filter(_LABEL_NAME.search, fitting or vectors))
        named = [other for other in named if "name" not in other.lower()]
        if len(named) > 1 and fitting:
            part = re.search("train|test|$", key.lower())
            same_part = [other for other in named if part and part[0] in other.lower()]
            return self._pick(None, same_part, "label_key")
        if len(named) == 1 and (fitting or len(self.shapes) == 2):
            return named[0]
        return fitting[0] if len(fitting) == 1 and self._repeats(fitting[0]) else None

    def table(self, data: Data, layout: Layout | None, labels: Source | None) -> Source:
        if data.label in self.shapes and data.label_key is None:
            data = data.model_copy(update={"label_key": data.label, "label": None})
        matrices = [key for key, shape in self.shapes.items() if shape and not is_vector(shape)]
        others = [key for key in self.shapes if key != data.label_key]
        key = self._pick(data.key, matrices or others, "key")
        own_labels, label_key = None, None
        if labels is None and data.label is None:
            label_key = data.label_key or self._obvious_labels(key)
            labels = own_labels = self.labels(label_key) if label_key else None
        name = f"{self.name}, array {key!r}"
        source = array_table(name, self.load(key), data, layout, labels, matlab=self.matlab)
        source.labels = own_labels
        if label_key and not data.label_key:
            source.note(f"{self.name}: rows from {key!r}, labels from {label_key!r}")
        unread = [other for other in self.shapes if other not in (key, label_key)]
        if unread and not data.key:
            source.note(f"{self.name}: did not read {listing(unread)} (data.key, data.label_key)")
        return source


def read_npz(file: DataFile, data: Data, layout: Layout | None) -> Bundle:
    members = [member for member in file.members() if member.endswith(".npy")]
    arrays = {member.removesuffix(".npy"): npy_header(file.within(member)) for member in members}
    shapes = {key: array.shape for key, array in arrays.items()}
    return Bundle(file.name, shapes, lambda key: arrays[key].checked())


def read_mat(file: DataFile, data: Data, layout: Layout | None) -> Bundle:
    from scipy.io import loadmat, whosmat

    # SciPy raises many kinds of error for a broken file.
    with file.open() as stream, file.explaining(Exception):
        listed = {key: (shape, kind) for key, shape, kind in whosmat(stream)}

    def load(key: str) -> Array:
        shape, kind = listed[key]
        size = math.prod(shape) * _MATLAB_BYTES.get(kind, 8)
        check_loadable(f"{file.name}, array {key!r}", size)
        if kind != "sparse":
            check_packing(file.name, file.size, math.prod(shape), *table_size(shape))
        with file.open() as stream, file.explaining(Exception):
            array = loadmat(stream, variable_names=[key])[key]
            if kind == "cell":  # These are usually the names of classes.
                texts = ["".join(map(str, cell.flat)) for cell in array.flat]
                return np.reshape(texts, shape)
            return array if isinstance(array, np.ndarray) else array.toarray()

    return Bundle(file.name, {key: shape for key, (shape, _) in listed.items()}, load, matlab=True)

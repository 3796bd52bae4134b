import gzip
import struct

import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csc_matrix

from table_reading import DATA, read, refusal

PICTURES = np.random.default_rng(0).integers(0, 256, (20, 3, 3), dtype=np.uint8)
ROWS = PICTURES.reshape(20, 9)
CLASSES = np.arange(20, dtype=np.uint8) % 3
LABELS = [str(label) for label in CLASSES]


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + struct.pack(f">{array.ndim}I", *array.shape) + array.data


def test_the_bundled_digits_need_no_keys():
    found = read(DATA / "mnist5k.npz")

    assert (found.values.shape, found.values.dtype) == ((5000, 784), np.uint8)
    assert (found.table.image, set(found.labels)) == ((28, 28), set("0123456789"))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_idx_with_labels_in_a_second_file(save, tiny_blocks, pack):
    images, labels = save(pack(idx(PICTURES)), "images"), save(pack(idx(CLASSES)), "labels")
    found = read(images, label_path=labels)

    assert (found.rows, found.labels) == (ROWS.tolist(), LABELS)
    assert (found.table.image, found.table.files) == ((3, 3), (images, labels))


@pytest.mark.parametrize("samples", ["rows", "columns"])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("suffix", ["npy", "npz"])
def test_any_memory_order_and_either_axis(tmp_path, tiny_blocks, samples, order, suffix):
    stack = PICTURES if samples == "rows" else np.moveaxis(PICTURES, 0, -1)
    path = tmp_path / f"a.{suffix}"
    (np.save if suffix == "npy" else np.savez_compressed)(path, stack.astype(">f4", order=order))

    assert read(path, samples=samples).rows == ROWS.tolist()


@pytest.mark.parametrize(
    ("stored", "expected"), [("?", "u1"), ("i2", "f4"), ("f2", "f4"), ("i4", "f8"), ("f8", "f8")]
)
def test_the_smallest_exact_dtype(tmp_path, stored, expected):
    np.save(tmp_path / "a.npy", ROWS.astype(stored))

    assert read(tmp_path / "a.npy").table.dtype == expected


def test_columns_of_an_array_take_roles_and_markers(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[1, 255, 7], [2, 3, 8]], np.uint8))
    found = read(tmp_path / "a.npy", label="x3", missing=255)

    assert (found.rows, found.labels) == ([[1, None], [2, 3]], ["7", "8"])


def test_several_arrays_are_listed(tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, x_train=PICTURES, y_train=CLASSES, x_test=PICTURES, y_test=CLASSES + 1)

    assert "set data.key to one of: x_train (20 × 3 × 3), y_train (20)" in refusal(path)
    assert read(path, key="x_train").labels == LABELS
    assert read(path, key="x_test", label_key="y_train").labels == LABELS


def test_a_vector_of_ids_is_not_taken_for_labels(tmp_path):
    np.savez(tmp_path / "a.npz", rows=ROWS, ids=np.arange(20))

    assert read(tmp_path / "a.npz").labels is None


@pytest.mark.parametrize(
    "arrays",
    [
        {"data": ROWS.T, "classes": CLASSES[None].astype(float)},
        {"data": ROWS, "classes": CLASSES[:, None]},
        {"data": np.moveaxis(PICTURES, 0, -1), "classes": np.array(LABELS, dtype=object)},
        {"data": csc_matrix(ROWS.astype(float)), "classes": np.array(LABELS)},
    ],
)
def test_matlab_files_either_way_round(tmp_path, arrays):
    savemat(tmp_path / "a.mat", arrays)
    found = read(tmp_path / "a.mat")

    assert (found.rows, found.labels) == (ROWS.tolist(), LABELS)


def test_a_wide_matlab_matrix_needs_a_clue(tmp_path):
    path = tmp_path / "a.mat"
    savemat(path, {"data": ROWS.T})

    assert "set data.samples" in refusal(path)
    assert read(path, image=(3, 3)).rows == ROWS.tolist()


def test_matlab_7_3_is_refused_with_the_remedy(save):
    path = save(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(400), "a.mat")

    assert "'-v7'" in refusal(path)


@pytest.mark.parametrize("header", ["", "digit\n"])
@pytest.mark.parametrize("prefix", ["", "class "])
def test_labels_in_a_text_file(save, header, prefix):
    labels = [prefix + label for label in LABELS]
    path = save(header + "\n".join(labels), "labels.txt")

    assert read(save(idx(PICTURES), "images"), label_path=path).labels == labels


@pytest.mark.parametrize("count", [19, 21])
def test_labels_of_the_wrong_length(save, tmp_path, count):
    labels = np.resize(CLASSES, count)
    np.savez(tmp_path / "a.npz", images=PICTURES, labels=labels)
    messages = [
        refusal(tmp_path / "a.npz"),
        refusal(save(idx(PICTURES), "images"), label_path=save(idx(labels), "labels")),
        refusal(save("a\n" + "1\n" * 20), label_path=save(idx(labels), "labels")),
    ]

    assert all(f"has {count} labels" in text and "has 20 rows" in text for text in messages)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_header_that_claims_more_than_the_file_holds(save, pack):
    short = save(pack(idx(PICTURES)[:-5]), "short")
    huge = save(pack(idx(PICTURES).replace(struct.pack(">I", 20), b"\xff" * 4, 1)), "huge")

    assert "claims 20 × 3 × 3 values, 180 bytes, but it holds 175" in refusal(short)
    assert "claims 4294967295 × 3 × 3" in refusal(huge)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_objects_are_never_unpickled(tmp_path):
    objects = np.array([Trap(tmp_path / "ran")] * 20)
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "a.npz", rows=ROWS, labels=objects)
    np.savez(tmp_path / "b.npz", rows=ROWS, extra=objects)

    assert "pickled" in refusal(tmp_path / "a.npy")
    assert "pickled" in refusal(tmp_path / "a.npz")
    assert read(tmp_path / "b.npz").rows == ROWS.tolist()
    assert not (tmp_path / "ran").exists()


def test_pictures_that_matlab_flattened_are_marked_and_keep_their_order(tmp_path):
    savemat(path := tmp_path / "a.mat", {"data": ROWS})
    savemat(stack := tmp_path / "b.mat", {"data": PICTURES})
    np.save(plain := tmp_path / "a.npy", ROWS)

    def by_column(path, **settings):
        found = read(path, image=(3, 3), **settings)
        assert found.rows == ROWS.tolist()
        return found.table.layout.reading.pixels_by_column

    assert by_column(path)
    assert by_column(plain, pixel_order="columns")
    assert not any([by_column(path, pixel_order="rows"), by_column(stack), by_column(plain)])
    assert "set data.image" in refusal(plain, pixel_order="columns")


def test_the_axes_of_a_stack_are_told(tmp_path):
    np.save(path := tmp_path / "a.npy", np.zeros((5, 4, 3)))

    assert "5 samples along its first axis, each of 4 × 3 values" in read(path).notes
    assert "3 samples along its last axis, each of 5 × 4" in read(path, samples="columns").notes
    assert "must be rows or columns" in refusal(path, samples="time")


@pytest.mark.parametrize(("shape", "samples"), [((), None), ((3, 0), None), ((0, 3), "columns")])
def test_samples_with_no_values_are_refused(tmp_path, shape, samples):
    np.save(path := tmp_path / "a.npy", np.zeros(shape))

    assert "samples by features" in refusal(path, samples=samples)

import numpy as np
import pytest
from matplotlib.colors import to_rgba_array

from somcli.figures.palette import appearance, class_colors, numbered_colors


def least_difference(colors):
    looks = appearance(to_rgba_array(colors)[:, :3])
    first, second = np.triu_indices(len(colors), 1)
    return np.linalg.norm(looks[:, first] - looks[:, second], axis=2).min()


def test_a_class_keeps_its_colour_as_classes_are_added():
    many = class_colors(300)

    assert all(class_colors(n) == many[:n] for n in (0, 1, 7, 8, 60))
    assert len(set(many[:128])) == 128


@pytest.mark.parametrize(("count", "least"), [(7, 0.07), (12, 0.07), (20, 0.05)])
def test_colour_blind_readers_can_tell_the_classes_apart(count, least):
    # About 0.02 is the least difference that can be seen at all.
    assert least_difference(class_colors(count)) > least


def test_superclasses_can_be_told_apart_and_from_classes():
    looks = appearance(to_rgba_array(numbered_colors(range(1, 8)) + class_colors(7))[:, :3])[0]

    assert least_difference(numbered_colors(range(1, 13))) > 0.05
    assert np.linalg.norm(looks[:7, None] - looks[7:], axis=2).min() > 0.07
    assert not set(numbered_colors(range(1, 129))) & set(class_colors(128))


def test_the_measure_knows_that_red_and_green_get_confused():
    assert least_difference(["#d62728", "#2ca02c"]) < 0.05

import numpy as np
import pytest
from matplotlib.colors import to_rgba_array

from somcli.figures.palette import appearance, class_colors


def least_gap(colors):
    looks = appearance(to_rgba_array(colors)[:, :3])
    first, second = np.triu_indices(len(colors), 1)
    return np.linalg.norm(looks[:, first] - looks[:, second], axis=2).min()


def test_a_class_keeps_its_colour_as_classes_are_added():
    many = class_colors(300)

    assert all(class_colors(n) == many[:n] for n in (0, 1, 7, 8, 60))
    assert len(set(many[:128])) == 128


@pytest.mark.parametrize(("count", "gap"), [(7, 0.07), (12, 0.07), (20, 0.05)])
def test_colour_blind_readers_can_tell_the_classes_apart(count, gap):
    # About 0.02 is the least difference that can be seen at all.
    assert least_gap(class_colors(count)) > gap


def test_the_measure_knows_that_red_and_green_get_confused():
    assert least_gap(["#d62728", "#2ca02c"]) < 0.05

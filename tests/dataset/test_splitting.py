import numpy as np
import pytest

from somcli.dataset.passes import Sampler
from somcli.dataset.reading import HeldOutShare


@pytest.mark.parametrize("seed", range(20))
def test_every_class_gives_its_share_whatever_the_blocks(seed):
    random = np.random.default_rng(seed)
    classes = random.choice(6, 500, p=random.dirichlet(np.ones(6)))
    classes, share = (np.sort(classes) if seed % 2 else classes), random.uniform(0.05, 0.9)
    chooser, blocks = HeldOutShare(share, (seed,)), np.array_split(np.arange(500), 9)

    held = np.concatenate([block[chooser.choose(classes[block])] for block in blocks])

    assert np.array_equal(held, HeldOutShare(share, (seed,)).choose(classes))
    given, owed = np.bincount(classes[held], minlength=6), share * np.bincount(classes, minlength=6)
    assert np.abs(given - owed).max() <= 1


@pytest.mark.parametrize("percent", range(1, 100))
def test_a_share_that_comes_to_whole_rows_is_exact(percent):
    assert len(HeldOutShare(percent / 100, (0,)).choose(np.zeros(700, int))) == 7 * percent


@pytest.mark.parametrize("class_size", [1, 2, 50])
def test_every_row_has_the_same_chance_even_in_tiny_classes(class_size):
    classes = np.arange(50) // class_size

    held = np.concatenate([HeldOutShare(0.2, (seed,)).choose(classes) for seed in range(1000)])

    assert np.abs(np.bincount(held) / 1000 - 0.2).max() < 0.05


def test_a_sample_has_exactly_the_size_asked_for():
    blocks = np.array_split(np.arange(1000), 7)
    sampler = Sampler.of((block >= 0, None) for block in blocks)

    parts = [rows[sampler.draw(at, rows >= 0, None, 123, (0,))] for at, rows in enumerate(blocks)]
    sample = np.concatenate(parts)

    assert len(set(sample)) == len(sample) == 123

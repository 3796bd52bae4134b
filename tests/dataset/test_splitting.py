import numpy as np
import pytest

from somcli.dataset.splitting import HeldOutShare, sample_of


@pytest.mark.parametrize("seed", range(20))
def test_every_class_gives_its_share_across_blocks(seed):
    random = np.random.default_rng(seed)
    classes = random.choice(6, 500, p=random.dirichlet(np.ones(6)))
    classes, share = (np.sort(classes) if seed % 2 else classes), random.uniform(0.05, 0.9)
    chooser = HeldOutShare(share, (seed,))

    held = np.concatenate([block[chooser.choose(block)] for block in np.array_split(classes, 9)])

    assert abs(len(held) - share * 500) <= 1
    assert (
        np.abs(np.bincount(held, minlength=6) - share * np.bincount(classes, minlength=6)).max() < 2
    )


def test_many_tiny_classes_still_add_up_to_the_share():
    assert len(HeldOutShare(0.2, (0,)).choose(np.arange(100) // 2)) == 20


def test_a_sample_has_exactly_the_size_asked_for():
    blocks = np.array_split(np.arange(1000), 7)

    sample = np.concatenate([sample_of(block, block[0], 123, 1000, (0,)) for block in blocks])

    assert len(set(sample)) == len(sample) == 123

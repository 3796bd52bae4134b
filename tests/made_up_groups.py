"""Tables with known groups, and the groups that `som` finds in them."""

import numpy as np

import somcli

BARE = {"output.figures": False, "output.report": False}


def grouped(rows, **settings):
    """Return a run with the default settings, its superclasses, and each row's superclass."""
    run = somcli.train(rows, BARE | {key.replace("__", "."): v for key, v in settings.items()})
    return run, run.view.superclasses, run.assignments["superclass"].to_numpy(int)


def mixture(centres, sizes, seed=0):
    """Return rows around the centres, with a deviation of 1, and each row's centre."""
    truth = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(seed).normal(size=(len(truth), len(centres[0])))
    return np.array(centres)[truth] + noise, truth


def clear_groups(seed):
    """Return three to five groups of unequal sizes, which differ in every column."""
    random = np.random.default_rng(seed)
    k, n_columns = random.integers(3, 6, 2)
    centres = 7 * np.column_stack([random.permutation(k) for _ in range(n_columns)])
    return mixture(centres, random.integers(40, 120, k), seed)

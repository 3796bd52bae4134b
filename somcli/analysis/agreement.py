"""How far two groupings of the same rows agree."""

import numpy as np

from somcli.analysis.quality import rounded


def adjusted_rand_index(counts: np.ndarray) -> float | None:
    """Of a contingency table: 1 if the groupings agree, about 0 by chance, None without rows."""

    def pairs(sizes: np.ndarray) -> int:
        return int((sizes * (sizes - 1) // 2).sum())

    both, first, second = pairs(counts), pairs(counts.sum(axis=1)), pairs(counts.sum(axis=0))
    total = pairs(counts.sum())
    if first == second == both:
        return 1.0 if counts.any() else None
    return rounded(
        2 * (both * total - first * second) / ((first + second) * total - 2 * first * second)
    )

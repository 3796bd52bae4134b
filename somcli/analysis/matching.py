"""Two groupings of the same rows are matched one to one."""

import numpy as np

from somcli.analysis.rounding import rounded


def matched_f1(counts: np.ndarray) -> float | None:
    """Return the classes' mean F1 under the best matching, from (groups, classes) `counts`.

    A class without rows is left out, and one that gets no group scores 0.
    """
    counts = counts[:, counts.any(axis=0)]
    if not counts.size:
        return None
    f1 = 2 * counts / (counts.sum(axis=0) + counts.sum(axis=1, keepdims=True))
    return rounded(_greatest_total(f1 if len(f1) <= f1.shape[1] else f1.T) / counts.shape[1])


def _greatest_total(gains: np.ndarray) -> float:
    """Give each line its own column by the Hungarian method. SciPy's is slow to import."""
    n_lines, n = gains.shape
    # The search for each line's cheapest path to a free column starts from an added column n.
    owners, prices, profits = np.full(n + 1, -1), np.zeros(n + 1), np.zeros(n_lines)
    for line in range(n_lines):
        owners[n], column = line, n
        slack, before, reached = np.full(n + 1, np.inf), np.full(n + 1, n), np.zeros(n + 1, bool)
        while (owner := owners[column]) >= 0:
            reached[column], slack[column] = True, np.inf
            costs = profits[owner] + prices - np.append(gains[owner], 0)
            cheaper = ~reached & (costs < slack)
            slack[cheaper], before[cheaper] = costs[cheaper], column
            column = int(slack.argmin())
            profits[owners[reached]] -= slack[column]
            prices[reached] += slack[column]
            slack -= slack[column]
        while column != n:
            owners[column], column = owners[before[column]], before[column]
    (taken,) = np.nonzero(owners[:n] >= 0)
    return gains[owners[taken], taken].sum()

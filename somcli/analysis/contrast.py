"""These tests ask whether shares differ between conditions. A sample, never a row, is a case."""

import numpy as np
from scipy import special, stats
from scipy.optimize import brentq

_NO_VARIANCE = 1e-12


def compare_levels(
    counts: np.ndarray, levels: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's log odds ratio and p value, as propeller does (Phipson et al., 2022).

    `counts` is (samples, superclasses). `levels` and `pairs` number the samples from 0, and each
    pair has every level. Unpaired samples all have pair 0.
    """
    # Equal additions would make a rare superclass look commoner in the smaller samples.
    sizes = counts.sum(axis=1, keepdims=True)
    padded = counts + 0.5 * sizes / sizes.mean()
    logits = special.logit(padded / padded.sum(axis=1, keepdims=True))
    within = logits - means_by(pairs, logits)[pairs]
    means = means_by(levels, within)
    between = len(means) - 1
    freedom = len(counts) - between - (pairs.max() + 1)
    variances = ((within - means[levels]) ** 2).sum(axis=0) / freedom
    variances, freedom = _moderated(np.maximum(variances, _NO_VARIANCE), freedom)
    ratios = (means[levels] ** 2).sum(axis=0) / between / variances
    effects = means[1] - means[0] if between == 1 else np.ptp(means, axis=0)
    return effects, stats.f.sf(ratios, between, freedom)


def means_by(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.array([values[codes == code].mean(axis=0) for code in range(codes.max() + 1)])


def _moderated(variances: np.ndarray, freedom: float) -> tuple[np.ndarray, float]:
    """Draw the variances together (Smyth, 2004), and return them with their degrees of freedom."""
    varying = variances[variances > _NO_VARIANCE]
    # Shares add up to 1 and so move together. With few superclasses, a prior that counted the
    # others in full would make p too small.
    most = freedom * (len(varying) - 3)
    if most <= 0:
        return variances, freedom
    logs = np.log(varying) - special.digamma(freedom / 2) + np.log(freedom / 2)
    excess = logs.var(ddof=1) - special.polygamma(1, freedom / 2)
    excess = max(excess, special.polygamma(1, most / 2))
    half = brentq(lambda half: special.polygamma(1, half) - excess, 1e-3, most)
    prior = np.exp(logs.mean() + special.digamma(half) - np.log(half))
    return (2 * half * prior + freedom * variances) / (2 * half + freedom), 2 * half + freedom


def find_trends(shares: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's Sen slope against `values`, and its Mann-Kendall p value."""
    slopes = [stats.theilslopes(column, values).slope for column in shares.T]
    p = [stats.kendalltau(values, column).pvalue for column in shares.T]
    return np.array(slopes), np.nan_to_num(p, nan=1)  # A constant share has no tau.

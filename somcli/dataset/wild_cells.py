"""A wild cell, such as a typo, lies alone and so far out that it would squeeze its column."""

from collections import defaultdict
from functools import partial

import numpy as np

from somcli.analysis.moments import Moments
from somcli.dataset.blocks import Block, Dataset
from somcli.dataset.encoding import Encoder, Encoding
from somcli.dataset.passes import Passes
from somcli.tables.missing_codes import extremes

WILD_GAP = 2
"""A wild cell lies this many times the range of its column's other values beyond them."""
MIN_CELLS = 20
"""Among fewer cells, an honest value is easily that far out."""
_GLANCE = 256
"""A look at this many rows settles most columns, and the others are read in full."""


def without_lone_ends(sample: np.ndarray, is_level: np.ndarray) -> np.ndarray:
    """Return the sample with NaN for each least or greatest number that lies far from the rest."""
    low, high = extremes(sample)
    # A value near the middle of the range shows that neither end is lone.
    is_central = np.abs(sample[:_GLANCE] - (low + high) / 2) < (high - low) / 8
    unsure = ~is_level & ~is_central.any(axis=0)
    cells, low, high = sample[:, unsure], low[unsure], high[unsure]
    below = np.fmax.reduce(np.where(cells < high, cells, np.nan))
    above = np.fmin.reduce(np.where(cells > low, cells, np.nan))
    enough = np.count_nonzero(~np.isnan(cells), axis=0) >= MIN_CELLS
    lone_high = enough & (below > low) & (high - below > WILD_GAP * (below - low))
    lone_low = enough & (above < high) & (above - low > WILD_GAP * (high - above))
    if (is_lone := (lone_high & (cells == high)) | (lone_low & (cells == low))).any():
        sample = sample.copy()
        sample[:, unsure] = np.where(is_lone, np.nan, cells)
    return sample


def auto_scales(sample: np.ndarray, moments: Moments, is_level: np.ndarray) -> np.ndarray:
    """Return each column's deviation, or half its smallest step if that is more.

    The two values of a flag thus lie 2 apart, however rare one is. The deviation's divisor is n,
    so that repeating the rows changes nothing.
    """
    scales = np.sqrt(moments.scatter / np.maximum(moments.count, 1))
    # More rows only shorten a step.
    unsure = ~is_level & ~(_smallest_steps(sample[:_GLANCE]) / 2 <= scales)
    scales[unsure] = np.fmax(scales[unsure], _smallest_steps(sample[:, unsure]) / 2)
    return scales


def _smallest_steps(rows: np.ndarray) -> np.ndarray:
    steps = np.diff(np.sort(rows, axis=0), axis=0)
    return np.asarray(np.fmin.reduce(np.where(steps > 0, steps, np.nan), initial=np.nan))


def find_wild_cells(
    sample: np.ndarray, dataset: Dataset, encoding: Encoding, passes: Passes
) -> dict[int, int]:
    """Return the row of each column's wild training cell. `sample` must hold the columns' ends."""
    if (tame := without_lone_ends(sample, encoding.is_level)) is sample:
        return {}
    columns = np.flatnonzero((np.isnan(tame) & ~np.isnan(sample)).any(axis=0))
    others = Moments.of(tame[:, columns])
    margin = WILD_GAP * (others.maximum - others.minimum)
    encoder = encoding.encoder(dataset)
    work = partial(_rows_beyond, encoder, columns, others.minimum - margin, others.maximum + margin)
    found: dict[int, dict[bytes, int]] = defaultdict(dict)
    for part in passes.map(dataset, work):
        for column, content, row in part:
            found[column].setdefault(content, row)
    # Copies of one row count once, but two different rows may be a small group.
    return {at: min(rows.values()) for at, rows in sorted(found.items()) if len(rows) == 1}


def _rows_beyond(
    encoder: Encoder, columns: np.ndarray, low: np.ndarray, high: np.ndarray, block: Block
) -> list[tuple[int, bytes, int]]:
    """Return the column, the row's content and the row's number for each cell past the limits."""
    rows = encoder.transformed(block)
    cells, in_training = rows[:, columns], block.tags.trains[:, None]
    places = np.argwhere(((cells < low) | (cells > high)) & in_training).tolist()
    return [(int(columns[at]), rows[r].tobytes(), block.tags.first_row + r) for r, at in places]

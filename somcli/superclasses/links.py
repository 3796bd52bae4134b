"""Rows are linked to their nearest neighbours, and the links are summed by unit.

A border that few links cross runs through a gap between the rows, whatever its shape.
"""

import numpy as np

from somcli.core.compiling import inlined, tight_kernel
from somcli.core.distances import first_lowest
from somcli.core.lanes import LANES, if_below, load, lower, lowest, splat
from somcli.core.linear import product

MOST_NEIGHBOURS = 30
_ROWS_PER_NEIGHBOUR = 8  # In a small table, more neighbours would reach across every gap.
_LINK_GROUPS = 50
# Links are whole numbers, so that sums of them are exact in any order.
_RESOLUTION = 1024


def find_neighbours(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the nearest others of complete and distinct points in order, and squared distances."""
    count = min(max(len(points) // _ROWS_PER_NEIGHBOUR, 3), MOST_NEIGHBOURS, len(points) - 1)
    scaled = (points - points.mean(axis=0)) / (np.ptp(points, axis=0).max() or 1)
    columns = np.zeros((-(-points.shape[1] // 4) * 4, len(points)), np.float32)
    columns[: points.shape[1]] = scaled.T
    keys = np.full((len(points), count), np.iinfo(np.int64).max)
    _keep_nearest(columns, np.empty(len(points), np.float32), keys.max(axis=1, initial=0), keys)
    squares = (keys >> 32).astype(np.int32).view(np.float32)
    return keys & 0xFFFFFFFF, squares.astype(np.float64)


def link_strengths(
    rows: np.ndarray, squares: np.ndarray, copies: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that each row is linked to, itself first, and the links' strengths.

    A link weighs 1 / √(rank one way × rank the other), times the fewer copies of its two rows.
    A row that its neighbour does not name back gets a rank from its distance. Without that, a
    small far group would be tied to the rest by the neighbours that it has to name.
    """
    own, count = np.arange(len(rows))[:, None], rows.shape[1]
    ranks = np.zeros((len(rows), len(rows)), np.int8)
    ranks[own, rows] = np.arange(1, count + 1)
    back = ranks[rows, own]
    beyond = np.maximum(squares / np.maximum(squares.max(axis=1, initial=0)[rows], 1e-30), 1)
    # A mutual link is met twice, and so counts half each time.
    products = np.arange(1, count + 1) * np.where(back, 4.0 * back, count * beyond * beyond)
    strengths = np.minimum(copies[own], copies[rows]) / np.sqrt(products)
    # The copies of a row that no neighbour can match are linked to each other.
    spare = np.maximum(copies - copies[rows].max(axis=1, initial=0), 0)
    return np.column_stack([own, rows]), np.column_stack([2 * spare, strengths])


def sum_links(
    units: np.ndarray, neighbours: np.ndarray, strengths: np.ndarray, n_units: int
) -> np.ndarray:
    """Return the (units, units) links between the rows of every two units."""
    pairs = (units[:, None] * n_units + units[neighbours]).ravel()
    links = np.bincount(pairs, strengths.ravel(), n_units * n_units).reshape(n_units, n_units)
    return np.rint(_RESOLUTION * (links + links.T))


def normalised_cuts(links: np.ndarray, units: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Return the shares of both parts' links that cross each border of a group of `units`."""
    volumes, crossing = np.zeros(len(units)), np.zeros(len(sides))
    _add_crossing(links, units, sides.T.copy(), volumes, crossing)
    own = product(sides, volumes[:, None])[:, 0]
    return crossing / (own + 1) + crossing / (volumes.sum() - own + 1)


def linked_groups(links: np.ndarray, squared_distances: np.ndarray) -> np.ndarray:
    """Return, as a (groups, units) mask, the last groups to arise as linked units are merged.

    One series of merges takes the most links for the product of the two groups' volumes (Bonald
    and others, 2018), which finds large groups. The other takes the highest normalised cut (Shi
    and Malik, 2000), which keeps small ones apart. Distances only order the unlinked groups.
    """
    volumes, found = links.sum(axis=1) + 1, dict[bytes, np.ndarray]()
    nearness = 1 / (1e-3 + squared_distances / (squared_distances.mean() or 1))
    similarities = links + 1e-15 * volumes[:, None] * volumes * nearness
    np.fill_diagonal(similarities, np.nan)
    for normalised_cut in (False, True):
        merges, spare = np.empty((len(links) - 1, 2), np.intp), np.full(LANES, np.nan)
        own = np.append(similarities, spare), np.append(volumes, spare)
        scratch = np.empty(len(links)), np.full(len(links), -1)
        _merge_greedily(*own, normalised_cut, *scratch, merges)
        members = np.eye(len(links), dtype=bool)
        for step, (kept, gone) in enumerate(merges.tolist()):
            if step >= len(links) - _LINK_GROUPS:
                found |= {group.tobytes(): group for group in members[[kept, gone]]}
            members[kept] |= members[gone]
    return np.array([*found.values()], bool).reshape(-1, len(links))


@tight_kernel
def _add_crossing(
    links: np.ndarray, units: np.ndarray, sides: np.ndarray, volumes: np.ndarray, across: np.ndarray
) -> None:
    for one in range(len(units)):
        for other in range(one + 1):
            link = links[units[one], units[other]]
            if link > 0:
                volumes[one] += link
                volumes[other] += link * (other < one)
                for at in range(len(across)):
                    across[at] += link * (sides[one, at] != sides[other, at])


@tight_kernel
def _keep_nearest(
    columns: np.ndarray, line: np.ndarray, farthest: np.ndarray, keys: np.ndarray
) -> None:
    """Fill in each row's lowest `keys`: the bits of a squared distance, then the other's number.

    The `columns` come in fours, which share a pass over `line`.
    """
    for row in range(len(line)):
        for other in range(row):
            line[other] = 0
        for at in range(0, len(columns), 4):
            a, b, c, d = columns[at], columns[at + 1], columns[at + 2], columns[at + 3]
            own = a[row], b[row], c[row], d[row]
            for other in range(row):
                w, x = a[other] - own[0], b[other] - own[1]
                y, z = c[other] - own[2], d[other] - own[3]
                line[other] = line[other] + w * w + x * x + y * y + z * z
        for other in range(row):
            square = np.int64(np.float32(line[other]).view(np.int32)) << 32
            if square + other < farthest[row]:
                farthest[row] = _insert(keys[row], square + other)
            if square + row < farthest[other]:
                farthest[other] = _insert(keys[other], square + row)


@inlined
def _insert(keys: np.ndarray, key: int) -> int:
    """Put a key among sorted ones, without a branch to mispredict, and return the last."""
    for at in range(len(keys) - 1, 0, -1):
        keys[at] = min(keys[at], max(keys[at - 1], key))
    keys[0] = min(keys[0], key)
    return keys[-1]


@tight_kernel
def _merge_greedily(
    links: np.ndarray,
    volumes: np.ndarray,
    normalised_cut: bool,
    strongest: np.ndarray,
    partners: np.ndarray,
    merges: np.ndarray,
) -> None:
    """Fill in `merges`. A group's partner is -1 until it is sought, and itself once it is gone.

    The `links` are flat. A NaN among them or the `volumes` rules a partner out.
    """
    count, zero = len(partners), splat(0, links)
    for step in range(len(merges)):
        kept, most = 0, -1.0
        for one in range(count):
            if partners[one] < 0:
                least = where = zero  # Strengths are negated, so that the lowest is wanted.
                own = splat(volumes[one], links)
                for at in range(0, count, LANES):
                    score = zero - load(links, one * count + at) / (own * load(volumes, at))
                    score *= own + load(volumes, at) if normalised_cut else splat(1, links)
                    where = if_below(score, least, splat(at, links), where)
                    least = lower(score, least)
                strongest[one], partners[one] = -lowest(least), first_lowest(least, where)
            if strongest[one] > most:
                kept, most = one, strongest[one]
        gone = partners[kept]
        merges[step, 0], merges[step, 1] = kept, gone
        volumes[kept], volumes[gone] = volumes[kept] + volumes[gone], np.nan
        for other in range(count):
            if partners[other] != other:
                joined = links[kept * count + other] + links[gone * count + other]
                links[other * count + kept] = links[kept * count + other] = joined
            if partners[other] == kept or partners[other] == gone:
                partners[other] = -1
        strongest[gone], partners[gone] = -1, gone

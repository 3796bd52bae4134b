"""Tables of shaded cells."""

import math
from collections.abc import Sequence

import numpy as np

from somcli.analysis.columns import ColumnStats
from somcli.figures.geometry import SQUARE
from somcli.figures.page import ROWS_OF, Frame, Page, describe, superclass_titles
from somcli.figures.panel import Axis
from somcli.figures.scale import DIVERGING, Scale
from somcli.figures.selection import first_only, select
from somcli.figures.style import BODY_SIZE, INK, LEAST_SIZE, POINTS_PER_INCH, SMALL_SIZE, ink_on
from somcli.figures.text import counted, fitted, percent, widest
from somcli.view import MapView

MAX_CLASSES = 60

_MAX_WRITTEN_CELLS = 1500
_USUAL_COLUMNS = 16
_STRONG_DEVIATION = 2.5
_NAME_ROOM = 1.8


def add_matrix(
    page: Page,
    colors: np.ndarray,
    texts: np.ndarray,
    names: tuple[Sequence[str], Sequence[str]],
    titles: tuple[str, str],
    cell: tuple[float, float],
) -> bool:
    """`names` and `titles` are of the rows and of the columns. Returns whether the texts fit."""
    n_rows, n_columns = texts.shape
    width, height = np.multiply(cell, page.zoom)
    angle = 0 if widest(names[1]) < 0.92 * width else 45 if width > 0.2 else 90
    page.least_zoom = 0.12 / min(cell)
    y = Axis("left", (n_rows - 0.5, -0.5), range(n_rows), names[0], titles[0], color=INK)
    x = Axis(
        "top",
        (-0.5, n_columns - 0.5),
        range(n_columns),
        names[1],
        titles[1],
        color=INK,
        angle=angle,
    )
    panel = page.panel((cell[0] * n_columns, cell[1] * n_rows), x, y)
    places = np.argwhere(np.ones(texts.shape))[:, ::-1]
    panel.stamps(places, colors.reshape(-1, 4), SQUARE * (1 - 0.015 / np.array([width, height])))

    written = texts != ""
    room = 0.88 * width / max(widest(set(texts[written]), 1), 1e-6)
    size = min(BODY_SIZE, room, 0.6 * height * POINTS_PER_INCH)
    if size < LEAST_SIZE or not 0 < written.sum() <= _MAX_WRITTEN_CELLS:
        return False
    for (row, column), ink in zip(np.argwhere(written), ink_on(colors[written]), strict=True):
        panel.write(column, row, str(texts[row, column]), size, color=ink)
    return True


def add_counts(
    page: Page,
    counts: np.ndarray,
    totals: np.ndarray,
    names: Sequence[str],
    titles: tuple[str, str],
    key: str,
) -> bool:
    """A square matrix, shaded by each count's share of its row's total."""
    shares = 100 * counts / totals[:, None].clip(1)
    scale = Scale(shares, "Blues", page.options, ends=(0, 100))
    colors = scale.colors(shares)
    colors[counts == 0] = (0.985, 0.985, 0.985, 1)
    texts = np.array([[f"{count:,}" if count else "" for count in row] for row in counts.tolist()])
    side = float(np.clip(4 / len(names), 0.19, 0.9))
    page.key(key, scale)
    return add_matrix(page, colors, texts, (names, names), titles, (side, side))


def confusion(view: MapView, frame: Frame) -> Page:
    found = view.confusion
    assert found
    page = Page(frame, f"Confusion matrix of the {ROWS_OF[found.split]}", describe(view))
    total, right = found.counts.sum(), found.counts.trace()
    page.notes.append(
        f"{total - right:,} of {total:,} rows are wrong ({100 * (1 - right / total):.1f} %), as "
        f"predicted by {'the refined weights' if found.refined else 'the unit labels'}."
    )
    errors = found.counts.sum(axis=0) + found.counts.sum(axis=1) - 2 * found.counts.diagonal()
    shown = np.sort(np.argsort(-errors, kind="stable")[:MAX_CLASSES])
    if len(shown) < len(errors):
        page.notes.append(f"Shown: the {len(shown)} most confused of {len(errors):,} classes.")
    counts, totals = found.counts[np.ix_(shown, shown)], found.counts[shown].sum(axis=1)
    names = [fitted(found.classes[label], _NAME_ROOM) for label in shown]
    titles = "True class", "Predicted class"
    if add_counts(page, counts, totals, names, titles, "Share of the\ntrue class (%)"):
        page.notes.append("Numbers count rows.")
    return page


def profiles(view: MapView, frame: Frame) -> Page:
    page = Page(frame, "What sets each superclass apart", describe(view))
    selection = select(view, frame.options.features, _USUAL_COLUMNS, described=True)
    columns, stats = selection.columns, view.profiled.stats
    shown = view.profiles[:MAX_CLASSES]
    means = np.array([*(profile.means[columns] for profile in shown), stats.mean[columns]])
    deviations = np.array([profile.deviations[columns] for profile in shown])
    reach = float(np.clip(np.abs(deviations).max(), 0.5, _STRONG_DEVIATION))
    scale = Scale(deviations, DIVERGING, page.options, ends=(-reach, reach))
    colors = scale.colors(np.vstack([deviations, np.full(len(columns), np.nan)]))
    texts = np.transpose([_texts(line, stats, n) for n, line in zip(columns, means.T, strict=True)])

    titles = [*superclass_titles(view)[:MAX_CLASSES], "All"]
    sizes = [*(profile.rows for profile in shown), int(view.hits.sum())]
    rows = [f"{title} ({counted(size, 'row')})" for title, size in zip(titles, sizes, strict=True)]
    names = [fitted(name, _NAME_ROOM) for name in selection.names]
    cell = max(0.45, widest(set(texts.ravel()), SMALL_SIZE) + 0.1), 0.34 if len(rows) <= 16 else 0.2
    written = add_matrix(page, colors, texts, (rows, names), ("Superclass", ""), cell)
    page.least_zoom = max(page.least_zoom, 0.8)  # Keeps the numbers.
    page.key("Standard deviations\nfrom the overall mean", scale)
    if written:
        page.notes.append("Numbers are means of the training rows, in original units.")
    page.notes += [*first_only(len(view.profiles), MAX_CLASSES, "superclasses"), *selection.notes]
    page.advice += selection.advice
    return page


def _texts(means: np.ndarray, stats: ColumnStats, column: int) -> list[str]:
    """A level's shares, or else means to a tenth of the column's deviation or better."""
    largest = np.fmax.reduce(np.abs(means), initial=0)
    decimals = 1 - math.floor(math.log10(np.nan_to_num(stats.deviation[column]) or largest or 1))
    comma = "," if largest >= 10_000 else ""  # Four digits may be a year.
    style = "z.3g" if decimals > 5 or largest >= 1e10 else f"z{comma}.{max(decimals, 0)}f"
    written = percent if stats.is_level[column] else lambda mean: format(mean, style)
    return ["" if np.isnan(mean) else written(mean).replace("-", "−") for mean in means]

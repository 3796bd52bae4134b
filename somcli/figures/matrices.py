"""Tables of shaded cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from somcli.analysis.columns import share_of
from somcli.figures.plot import Plot
from somcli.figures.selection import select_columns
from somcli.figures.style import DIVERGING, INK, ColorScale, write_on
from somcli.figures.text import BODY_SIZE, POINTS_PER_INCH, fitted, widest
from somcli.figures.wording import ROWS_OF, superclass_sizes, superclass_titles
from somcli.number_text import counted, decimals, fixed, percent
from somcli.superclasses.profiles import Terms, superclass_medians
from somcli.view import MapView

MAX_CLASSES = 60

_MAX_WRITTEN_CELLS = 1500
_USUAL_COLUMNS, _MOST_COLUMNS = 16, 64
_STRONG_DEVIATION = 2.5
_NAME_ROOM = 1.8


def add_matrix(
    plot: Plot,
    values: np.ndarray,
    scale: ColorScale,
    texts: np.ndarray,
    names: tuple[Sequence[str], Sequence[str]],
    titles: tuple[str, ...],
    cell: tuple[float, float],
) -> bool:
    """Shade a cell for each value, and return whether the texts fit in the cells.

    `names` are of the rows and the columns, and `titles` are of those and the colour bar.
    """
    n_rows, n_columns = texts.shape
    (ax,) = plot.subplots(1, (cell[0] * n_columns, max(cell[1] * n_rows, 1.2)))
    width, height = plot.panel_size / (n_columns, n_rows)
    plot.least_zoom = 0.14 / min(cell)
    x, y = np.arange(n_columns), np.arange(n_rows)
    mesh = ax.pcolormesh(x, y, values, shading="nearest", colorizer=scale, ec="white", lw=0.8)
    plot.colorbar(mesh, titles[2])
    ax.set(frame_on=False, ylim=(n_rows - 0.5, -0.5), ylabel=titles[0], xlabel=titles[1])
    ax.xaxis.set_label_position("top")
    ax.tick_params(length=0, labelcolor=INK, labeltop=True, labelbottom=False, gridOn=False)
    ax.set_yticks(y, names[0])
    slant: dict[str, Any] = {}
    if widest(names[1]) > 0.92 * width:
        angle = 45 if width > 0.2 else 90
        slant = {"rotation": angle, "ha": "left", "va": "center", "rotation_mode": "anchor"}
    ax.set_xticks(x, names[1], **slant)

    written = texts != ""
    room = 0.88 * width / max(widest(set(texts[written]), 1), 1e-6)
    size = min(BODY_SIZE, room, 0.6 * height * POINTS_PER_INCH)
    if not 0 < written.sum() <= _MAX_WRITTEN_CELLS:
        return False
    places, colors = np.argwhere(written)[:, ::-1], scale.to_rgba(values[written])
    return write_on(ax, places, texts[written].tolist(), size, colors)


def add_counts(
    plot: Plot, counts: np.ndarray, shares: np.ndarray, names: list[str], titles: tuple[str, ...]
) -> bool:
    """Draw a square matrix, shaded by each count's share of its row."""
    shares = np.where(counts > 0, 100 * shares, np.nan)
    scale = ColorScale(shares, "Blues", plot.options, ends=(0, 100))
    texts = np.array([[f"{count:,}" if count else "" for count in row] for row in counts.tolist()])
    side = float(np.clip(4 / len(names), 0.19, 0.9))
    return add_matrix(plot, shares, scale, texts, (names, names), titles, (side, side))


def confusion(view: MapView, plot: Plot) -> None:
    found, *unrefined = view.confusions
    plot.title = f"Confusion matrix of the {ROWS_OF[found.split]}"
    source = "the refined predictions" if found.refined else "the unit labels"
    plot.notes.append(f"Shown are {source}: {found.wrong}.")
    plot.notes += [f"By the unit labels alone, {each.wrong}." for each in unrefined]
    errors = found.counts.sum(axis=0) + found.counts.sum(axis=1) - 2 * found.counts.diagonal()
    shown = plot.highest(errors, MAX_CLASSES, "classes that are most confused")
    counts, totals = found.counts[np.ix_(shown, shown)], found.counts[shown].sum(axis=1)
    names = [fitted(found.classes[label], _NAME_ROOM) for label in shown]
    titles = "True class", "Predicted class", "Share of the\ntrue class (%)"
    if add_counts(plot, counts, share_of(counts, totals[:, None]), names, titles):
        plot.notes.append(f"Numbers count rows{', without their weights' * view.weighted}.")


def profiles(view: MapView, plot: Plot) -> None:
    plot.title = "What sets each superclass apart"
    shown, stats = plot.first(view.profiles, MAX_CLASSES, "superclasses"), view.profiled.stats
    terms = Terms(np.array([*(profile.means for profile in shown), stats.mean]), view.profiled)
    # All the numbers are shown if they fit. Otherwise a few are read more easily than many.
    n_numbers = int((~view.columns.is_level).sum())
    room = min(n_numbers, _MOST_COLUMNS) if n_numbers <= _MOST_COLUMNS or view.panel else 0
    room = max(room, _USUAL_COLUMNS)
    columns = select_columns(view, plot, room, described=True, once=not view.panel)
    texts = np.transpose([_texts(terms, column) for column in columns]).astype(object)

    values = np.full(texts.shape, np.nan)
    if view.panel and (is_marker := np.isin(columns, view.panel.markers)).any():
        medians = _marker_medians(view)[:, np.array(columns)[is_marker]]
        values[:, is_marker] = medians
        written = np.strings.replace(np.strings.mod("%.1f", medians.round(1) + 0.0), "-", "−")
        texts[:, is_marker] = np.where(np.isnan(medians), "", written)
        scale = ColorScale(values, "viridis", plot.options, (np.nanmin(values), np.nanmax(values)))
        measure = f"Median after\n{view.panel.scale}"
        reading = "Numbers estimate the training rows' medians, on the transformed scale."
        reading += " Unshaded ones are means, in original units." * (not is_marker.all())
    else:
        values[:-1] = [profile.deviations[columns] for profile in shown]
        reach = float(np.clip(np.abs(values[:-1]).max(), 0.5, _STRONG_DEVIATION))
        scale = ColorScale(values[:-1], DIVERGING, plot.options, ends=(-reach, reach))
        measure = "Standard deviations\nfrom the overall mean"
        reading = "Numbers are means of the training rows, in original units."

    rows = superclass_titles(view, details=superclass_sizes(view))[:MAX_CLASSES]
    rows.append(f"All ({counted(view.hits.sum(), 'row')})")
    names = [fitted(_heading(terms, column), _NAME_ROOM) for column in columns]
    width = widest(set(texts.ravel()))
    width = max(0.45, width + 0.1) if len(columns) <= 2 * _USUAL_COLUMNS else width + 0.04
    cell = width, 0.34 if len(rows) <= 16 else 0.2
    if add_matrix(plot, values, scale, texts, (rows, names), ("Superclass", "", measure), cell):
        plot.notes.append(reading)
    plot.least_zoom = max(plot.least_zoom, 0.8)  # This keeps room for the numbers.


def _marker_medians(view: MapView) -> np.ndarray:
    """Return the features' transformed medians in each shown superclass, and then in all rows."""
    assert view.panel and view.superclasses
    labels = view.superclasses.labels
    own, overall = (superclass_medians(of, view.features) for of in (labels, np.ones_like(labels)))
    return view.panel.transform(np.vstack([own[:MAX_CLASSES], overall]))


def _heading(terms: Terms, column: int) -> str:
    level = terms.level(column) if terms.is_flag[column] else ""
    return terms.columns.stats.names[column] + (level and f"={level}")


def _texts(terms: Terms, column: int) -> list[str]:
    """Format a level's or flag's shares, or else means to a tenth of the deviation or better."""
    means, deviation = terms.shares[:, column], terms.columns.stats.deviation[column]
    spread = np.nan_to_num(deviation) or np.fmax.reduce(np.abs(means), initial=0) or 1
    write = percent if terms.is_share[column] else lambda mean: fixed(mean, decimals(spread, 2))
    return ["" if np.isnan(mean) else write(mean).replace("-", "−") for mean in means]

"""Tables of shaded cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from somcli.analysis.columns import share_of
from somcli.figures.legends import (
    superclass_titles,
)
from somcli.figures.plot import ROWS_OF, Plot, Request, describe
from somcli.figures.selection import first_only, select
from somcli.figures.style import (
    BODY_SIZE,
    DIVERGING,
    INK,
    LEAST_SIZE,
    POINTS_PER_INCH,
    SMALL_SIZE,
    ColorScale,
    ink_on,
    write,
)
from somcli.figures.text import fitted, widest
from somcli.number_text import counted, decimals, fixed, percent
from somcli.superclasses.profiles import superclass_medians
from somcli.superclasses.titles import Terms
from somcli.view import MapView

MAX_CLASSES = 60

_MAX_WRITTEN_CELLS = 1500
_USUAL_COLUMNS, _MOST_MARKERS = 16, 64
_STRONG_DEVIATION = 2.5
_NAME_ROOM = 1.8


def add_matrix(
    plot: Plot,
    values: np.ndarray,
    scale: ColorScale,
    texts: np.ndarray,
    names: tuple[Sequence[str], Sequence[str]],
    titles: tuple[str, str, str],
    cell: tuple[float, float],
) -> bool:
    """Shade a cell for each value, and return whether the texts fit in the cells.

    `names` are of the rows and the columns, and `titles` are of those and the colour bar.
    """
    n_rows, n_columns = texts.shape
    (ax,) = plot.subplots(1, (cell[0] * n_columns, max(cell[1] * n_rows, 1.2)))
    width, height = plot.panel_size / (n_columns, n_rows)
    plot.least_zoom = 0.14 / min(cell)
    ax.grid(False)
    mesh = ax.pcolormesh(
        np.arange(n_columns + 1) - 0.5,
        np.arange(n_rows + 1) - 0.5,
        values,
        colorizer=scale,
        edgecolors="white",
        linewidth=0.8,
    )
    plot.colorbar(mesh, titles[2])
    ax.set(frame_on=False, ylim=(n_rows - 0.5, -0.5), ylabel=titles[0], xlabel=titles[1])
    ax.xaxis.set_label_position("top")
    ax.tick_params(length=0, labelcolor=INK, labeltop=True, labelbottom=False)
    ax.set_yticks(range(n_rows), names[0])
    slant: dict[str, Any] = {}
    if widest(names[1]) > 0.92 * width:
        angle = 45 if width > 0.2 else 90
        slant = {"rotation": angle, "ha": "left", "va": "center", "rotation_mode": "anchor"}
    ax.set_xticks(range(n_columns), names[1], **slant)

    written = texts != ""
    room = 0.88 * width / max(widest(set(texts[written]), 1), 1e-6)
    size = min(BODY_SIZE, room, 0.6 * height * POINTS_PER_INCH)
    if size < LEAST_SIZE or not 0 < written.sum() <= _MAX_WRITTEN_CELLS:
        return False
    inks = ink_on(scale.to_rgba(values[written]))
    for (row, column), ink in zip(np.argwhere(written), inks, strict=True):
        write(ax, column, row, str(texts[row, column]), size, color=ink)
    return True


def add_counts(
    plot: Plot,
    counts: np.ndarray,
    shares: np.ndarray,
    names: Sequence[str],
    titles: tuple[str, str, str],
) -> bool:
    """Draw a square matrix, shaded by each count's share of its row."""
    shares = np.where(counts > 0, 100 * shares, np.nan)
    scale = ColorScale(shares, "Blues", plot.options, ends=(0, 100))
    texts = np.array([[f"{count:,}" if count else "" for count in row] for row in counts.tolist()])
    side = float(np.clip(4 / len(names), 0.19, 0.9))
    return add_matrix(plot, shares, scale, texts, (names, names), titles, (side, side))


def confusion(view: MapView, request: Request) -> Plot:
    found = view.confusion
    assert found
    plot = Plot(request, f"Confusion matrix of the {ROWS_OF[found.split]}", describe(view))
    source = "the refined predictions" if found.refined else "the unit labels"
    plot.notes.append(f"Shown are {source}: {found.wrong}.")
    if view.map_confusion:
        plot.notes.append(f"By the unit labels alone, {view.map_confusion.wrong}.")
    errors = found.counts.sum(axis=0) + found.counts.sum(axis=1) - 2 * found.counts.diagonal()
    shown = np.sort(np.argsort(-errors, kind="stable")[:MAX_CLASSES])
    if len(shown) < len(errors):
        plot.notes.append(f"Shown: the {len(shown)} most confused of {len(errors):,} classes.")
    counts, totals = found.counts[np.ix_(shown, shown)], found.counts[shown].sum(axis=1)
    names = [fitted(found.classes[label], _NAME_ROOM) for label in shown]
    titles = "True class", "Predicted class", "Share of the\ntrue class (%)"
    if add_counts(plot, counts, share_of(counts, totals[:, None]), names, titles):
        plot.notes.append(f"Numbers count rows{', without their weights' * view.weighted}.")
    return plot


def profiles(view: MapView, request: Request) -> Plot:
    plot = Plot(request, "What sets each superclass apart", describe(view))
    stats, shown = view.profiled.stats, view.profiles[:MAX_CLASSES]
    terms = Terms(np.array([*(profile.means for profile in shown), stats.mean]), view.profiled)
    room = int(np.clip((~view.columns.is_level).sum(), _USUAL_COLUMNS, _MOST_MARKERS))
    selection = select(view, request.options.features, room, described=True)
    columns = selection.columns
    if not (request.options.features or view.panel):
        columns = _without_echoes(columns, terms, plot.notes)
    texts = np.transpose([_texts(terms, column) for column in columns])

    values = np.full(texts.shape, np.nan)
    if view.panel and (is_marker := np.isin(columns, view.panel.markers)).any():
        medians = _marker_medians(view)[:, np.array(columns)[is_marker]]
        values[:, is_marker] = medians
        written = np.strings.replace(np.strings.mod("%.1f", medians.round(1) + 0.0), "-", "−")
        texts = texts.astype(object)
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

    titles = [*superclass_titles(view)[:MAX_CLASSES], "All"]
    sizes = [*map(view.size_text, shown), counted(view.hits.sum(), "row")]
    rows = [f"{title} ({size})" for title, size in zip(titles, sizes, strict=True)]
    names = [fitted(_heading(terms, column), _NAME_ROOM) for column in columns]
    width = widest(set(texts.ravel()), SMALL_SIZE)
    width = max(0.45, width + 0.1) if len(columns) <= 2 * _USUAL_COLUMNS else width + 0.04
    cell = width, 0.34 if len(rows) <= 16 else 0.2
    if add_matrix(plot, values, scale, texts, (rows, names), ("Superclass", "", measure), cell):
        plot.notes.insert(0, reading)
    plot.least_zoom = max(plot.least_zoom, 0.8)  # This keeps room for the numbers.
    plot.notes += [*first_only(len(view.profiles), MAX_CLASSES, "superclasses"), *selection.notes]
    plot.advice += selection.advice
    return plot


def _without_echoes(columns: list[int], terms: Terms, notes: list[str]) -> list[int]:
    """Keep the first of the variables that say the same, and name the others in `notes`."""
    kept: list[int] = []
    echoes: dict[str, None] = {}
    for column in columns:
        others = np.array(
            [at for at in kept if terms.variables[at] != terms.variables[column]], int
        )
        if len(same := others[terms.echoes(column, others)]):
            names = (fitted(_heading(terms, at), _NAME_ROOM) for at in (column, same[0]))
            echoes[" with ".join(names)] = None
        else:
            kept.append(column)
    if echoes:
        notes.append(f"Left out, as it varies in step: {'; '.join(echoes)}.")
    return kept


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

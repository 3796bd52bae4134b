"""`Run` is what the commands and the Python API use to work with a finished run."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from html import escape
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self

import numpy as np
import pyarrow as pa

from somcli.analysis.requirements import split_measures
from somcli.config.loading import compute_settings
from somcli.config.schema import Config
from somcli.errors import InputError
from somcli.figures import kinds
from somcli.figures.options import FORMATS, Options
from somcli.formats import arrow
from somcli.formats.write import ColumnBlock, table_writer
from somcli.listener import SILENT, Listener
from somcli.model import Model
from somcli.pipeline.new_data import NewData, as_paths
from somcli.pipeline.place import Metrics, score
from somcli.runs import new_rows, provenance, revise, unit_tables
from somcli.runs.answer import group_lines, trust_lines
from somcli.runs.folder import COMPARISON, SUMMARY, Record
from somcli.runs.stored import StoredRun
from somcli.runs.train import Trainer
from somcli.runs.verify import Verdict, verify
from somcli.superclasses.result import ScreeRow, Superclasses
from somcli.tables.open import no_labels_note
from somcli.tables.rewrite import free_names
from somcli.types import ArrayLike, FilePath, Rows, Settings
from somcli.view import MapView

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from somcli.pipeline.rules import Rules

_NOTEBOOK_COLUMNS = ("superclass", "name", "title", "rows", "stability", "stands_out", "labels")


class Run:
    """This is a finished run folder. Get one from `somcli.train`, `somcli.resume` or `Run.open`.

    In every method, `data` is a file, a glob, a list of files, a data frame or an array, whose
    columns are matched to the map's by name. `settings` are the dotted `data.*` keys that say
    how to read it, and `compute.*` keys.

    >>> run = Run.open("outputs/iris")
    >>> run.profiles
    >>> run.map("data/iris.csv", explain=True)
    """

    def __init__(self, path: Path, listener: Listener = SILENT, threads: int | None = None) -> None:
        self.path, self.listener, self.threads = path, listener, threads
        self._last_read = StoredRun(path)

    @classmethod
    def open(
        cls, path: FilePath, *, listener: Listener = SILENT, threads: int | None = None
    ) -> Self:
        """Open a run. An unfinished or failed one raises `InputError`.

        Args:
            path: A run folder, or outputs/NAME for its newest run.
            listener: Receives notes and progress. By default nothing is printed.
            threads: The most threads to use. Default: one for each core.
        """
        found = StoredRun.finished(Path(path)).path
        if found != Path(path):
            listener.note(f"using {found}")
        return cls(found, listener, threads)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def _repr_html_(self) -> str:
        import pandas as pd

        run = self._stored
        grid, n_features = run.model.grid, len(run.model.encoding.layout.features)
        lines = [f"A {grid.rows} × {grid.cols} {grid.topology} map of {n_features:,} features"]
        tables = []
        if run.has(SUMMARY):  # A model that was copied out on its own has no more to show.
            if profiles := unit_tables.superclasses(run.view):
                lines += trust_lines(run.view)
                shown = _data_frame([{n: profiles[n] for n in _NOTEBOOK_COLUMNS if n in profiles}])
                tables.append(shown.dropna(axis=1, how="all").to_html(index=False, na_rep=""))
            measures = {split: split_measures(each) for split, each in run.metrics.items()}
            tables.append(pd.DataFrame(measures).to_html(float_format="{:,.6g}".format, na_rep=""))
        heading = f"<p><b>Run {escape(str(run.path))}</b><br>{'<br>'.join(map(escape, lines))}</p>"
        return "\n".join([heading, *tables])

    @property
    def _stored(self) -> StoredRun:
        """The files are read anew once a command, in any process, has changed the run."""
        if (now := StoredRun(self.path)).record != self._last_read.record:
            self._last_read = now
        return self._last_read

    @property
    def model(self) -> Model:
        """The map has `weights` (scaled), `values` (original units), `grid` and `superclasses`."""
        return self._stored.model

    @property
    def config(self) -> Config:
        """The config holds every setting as it was resolved, except `compute`."""
        return self._stored.config

    @property
    def metrics(self) -> Metrics:
        """These are the measures of each split, as in metrics.json."""
        return self._stored.metrics

    @property
    def record(self) -> Record:
        """The record holds versions, data files, row counts, roles and times, as in run.json."""
        return self._stored.record

    @property
    def view(self) -> MapView:
        """The view holds the arrays behind the figures and the report."""
        return self._stored.view

    @property
    def units(self) -> "pd.DataFrame":
        """This frame has a line per unit, as units.csv has."""
        return _data_frame([unit_tables.units(self.view)])

    @property
    def profiles(self) -> "pd.DataFrame":
        """This frame has a line per superclass, as superclasses.csv has. It may be empty."""
        return _data_frame(
            [unit_tables.superclasses(self.view) or {"superclass": np.empty(0, int)}]
        )

    @property
    def superclass_summary(self) -> list[str]:
        """These lines say what the superclasses are, and how far to trust them."""
        return self.superclass_lines()

    def superclass_lines(self, most: int | None = None) -> list[str]:
        """Return `superclass_summary`, with just one line for each of the `most` largest."""
        groups = group_lines(self.view, most)
        return groups and [*groups, "", *trust_lines(self.view)]

    @property
    def groups(self) -> "pd.DataFrame":
        """This frame counts each `data.group` by superclass, as groups.csv does, or is empty."""
        empty = dict.fromkeys(("group", "superclass", "rows", "share"), np.empty(0))
        return _data_frame([unit_tables.groups(self.view) or empty])

    @property
    def assignments(self) -> "pd.DataFrame":
        """This frame has a line per row that the run read, as assignments.csv has."""
        blocks = self._stored.assignments()
        frame = _data_frame(dict(zip(b.schema.names, b.columns, strict=True)) for b in blocks)
        numbered = self.record.columns.id is None and frame["id"].astype(str).str.isdecimal().all()
        return frame.astype({"id": int}) if numbered else frame

    def map(
        self,
        data: Rows,
        settings: Settings | None = None,
        *,
        keep: bool = False,
        explain: bool = False,
    ) -> "pd.DataFrame":
        """Place rows on the map, as `som map` does.

        Args:
            data: The rows. A pandas frame's index is kept.
            settings: How to read them, such as `{"data.decimal": ","}`.
            keep: Put every input column first. A result whose name is taken gets `som_` before it.
            explain: Add `distance_percentile`, `reason`, and with labels each class's share.

        Returns:
            A line per row, with its unit, distance, superclass, predictions and outlier mark.
        """
        import pandas as pd

        new = self._new_data(data, settings)
        blocks = partial(new_rows.mapped, new, explain=explain)
        if not isinstance(data, pd.DataFrame):
            return _data_frame(blocks(keep=keep))
        placed = _data_frame(blocks()).set_axis(data.index)
        if not keep:
            return placed
        names = free_names(list(placed.columns), list(map(str, data.columns)))
        return pd.concat([data, placed.set_axis(names, axis=1)], axis=1)

    def map_to(
        self,
        target: FilePath | BinaryIO,
        data: Rows,
        settings: Settings | None = None,
        *,
        keep: bool = False,
        explain: bool = False,
        impute: bool = False,
        verbatim: bool = False,
        force: bool = False,
    ) -> None:
        """Write what `map` returns, a block at a time, so that `data` may exceed the memory.

        Args:
            target: A .csv, .parquet or .xlsx file, or a binary stream for CSV. A workbook also
                gets a sheet of the superclasses' profiles. For pixels or cells, a .tif, .png or
                .nc file gets their superclasses. An .fcs file is a copy of FCS input.
            data, settings, keep, explain: As for `map`.
            impute: Write the input table, with each missing feature filled from the row's unit.
                With `keep` or `explain`, the results follow it.
            verbatim: Put no apostrophe before text that a spreadsheet would run as a formula.
            force: Replace `target` if it exists, unless it is the input or part of the run.
        """
        new = self._new_data(data, settings)
        if isinstance(target, str | os.PathLike):
            new_rows.check_target(self._stored, target := Path(target), new, force)
            if write_copy := new_rows.COPY_WRITERS.get(target.suffix.lower()):
                if explain or impute:
                    raise InputError(f"{target.name} has no room for explanations or filled values")
                return write_copy(new, target)
        blocks = new_rows.mapped(new, keep=keep, impute=impute, explain=explain, target=target)
        separator = new.table.separator if keep or impute else ","
        sheets = new_rows.profile_sheets(self._stored, target)
        with table_writer(target, verbatim=verbatim, separator=separator, sheets=sheets) as writer:
            for columns in blocks:
                writer.write(columns)

    def evaluate(
        self,
        data: Rows | None = None,
        settings: Settings | None = None,
        *,
        labels: ArrayLike | None = None,
        figure: FilePath | None = None,
    ) -> Metrics:
        """Measure how faithfully the map represents rows, how well it predicts, and their drift.

        Args:
            data: New rows. Without them, the stored measures are returned.
            settings: How to read them.
            labels: (rows,) known classes, for rows in memory.
            figure: A .png, .svg or .pdf file to draw the drift of `data` in.

        Returns:
            The measures of each split, or `{"data": measures}` of new rows.
        """
        from somcli.pipeline.drift import drift

        if figure and data is None:
            raise InputError("the drift figure needs new rows")
        save = self._figure_saver("drift", figure)
        if data is None:
            return self.metrics
        new = self._new_data(data, settings, labels)
        if new.model.classifier and not new.table.has_labels:
            unapplied = ", and drop_labels cannot be applied" if new.model.drop_labels else ""
            self.listener.note(no_labels_note(new.table) + unapplied)
        with new.placed(measure=True) as (placement, engine):
            scored = score(new.model, placement, engine.threads, self.listener).get("test")
            if not scored or not scored["rows"]:
                raise InputError(
                    "no row can be scored: each is blank, or of a class in drop_labels"
                )
            if self._stored.has(SUMMARY):
                scored |= drift(new.model, self._stored.summary, placement, engine.passes)
        if figure:
            save(replace(self.view, metrics={"data": scored}))
        return {"data": scored}

    def contrast(
        self,
        by: str,
        *,
        sheet: FilePath | None = None,
        paired: str | None = None,
        figure: FilePath | None = None,
    ) -> "pd.DataFrame":
        """Test whether the groups' shares of each superclass differ, as `som contrast` does.

        Args:
            by: The sheet's column of conditions or numbers. Without a sheet, the run's group.
            sheet: A file whose first column names the run's groups.
            paired: The sheet's column that says which samples belong together.
            figure: A .png, .svg or .pdf file to draw the shares in.

        Returns:
            A line per superclass, with `effect`, `p`, `q` and each level's mean share.
        """
        save, view = self._figure_saver("contrast", figure), self._contrasted(by, sheet, paired)
        found = view.contrast
        assert found
        if figure:
            save(view)
        numbers = np.array([profile.superclass for profile in view.profiles])
        headings = [f"share_{level}" for level in found.levels] or ["share"]
        tested = {"superclass": numbers, "effect": found.effects, "p": found.p, "q": found.q}
        table = _data_frame([tested | dict(zip(headings, found.means, strict=True))])
        table.attrs = {"test": found.test, "effect": found.effect}
        return table

    def baselines(
        self,
        data: Rows | None = None,
        settings: Settings | None = None,
        *,
        labels: ArrayLike | None = None,
    ) -> dict[str, Any]:
        """Score the map beside simpler methods, which are fitted on the run's training rows.

        Args:
            data: The rows to score. Default: the run's test, else validation, else training rows.
            settings, labels: As for `evaluate`.

        Returns:
            `split`, `fitted_rows`, `scored_rows`, and the scores of each of the `methods`.
        """
        run = self._stored
        new = None if data is None else self._new_data(data, settings, labels)
        return new_rows.compare_with_baselines(
            run, new, settings or {}, self.threads, self.listener
        )

    def rules(
        self,
        data: Rows | None = None,
        settings: Settings | None = None,
        *,
        max_rules: int | None = None,
        sql: str | None = None,
    ) -> "Rules":
        """Find short rules on the original columns that place rows as the map does.

        Args:
            data, settings: The rows to fit, and how to read them. Default: the training data.
            max_rules: The most rules. Default: 12, or two for each superclass if that is more.
            sql: A dialect that sqlglot writes, such as "postgres".

        Returns:
            The `rules`, their `agreement` with the map on held-out rows, and any `sql`.
        """
        from somcli.pipeline.rules import find_rules

        if data is not None:
            return find_rules(self._new_data(data, settings), max_rules, sql)
        compute = compute_settings(settings or {})
        _, table, _ = provenance.training_tables(self._stored, "rules without DATA")
        new = NewData(self.model, table, compute, self.threads, self.listener)
        return find_rules(new, max_rules, sql)

    def superclass(
        self,
        *,
        k: int | str | None = None,
        method: str | None = None,
        distance: str | None = None,
        max_k: int | None = None,
        names: Mapping[int, str] | None = None,
        merge: Sequence[int] | Sequence[Sequence[int]] | None = None,
        split: int | Sequence[int] | None = None,
        follow: "FilePath | Run | None" = None,
    ) -> Superclasses:
        """Cluster the units anew, or split, name and merge superclasses. Every file is renewed.

        Args:
            k, method, distance, max_k: The `superclass.*` keys. Each stays as it was last asked
                for unless it is given.
            names: Such as `{1: "Savers"}`, by the current numbers. An empty name removes one.
            merge: Superclasses to make one, such as `[2, 3]`, or several such lists.
            split: Superclasses to divide in two, before any are named or merged.
            follow: An earlier run, whose numbers and names the groups take before that.

        Returns:
            The new superclasses, with each unit's number in `labels`.
        """
        changes = {"k": k, "method": method, "distance": distance, "max_k": max_k}
        if not all(isinstance(number, Integral) for number in names or {}):
            raise InputError('names go by the superclasses\' numbers, as in {1: "Savers"}')
        merges: Any = [] if merge is None else list(merge)
        if any(isinstance(each, Integral) for each in merges):
            merges = [merges]
        splits = [] if split is None else np.atleast_1d(split).tolist()
        if not all(isinstance(number, int) for number in splits):
            raise InputError("split takes the superclasses' numbers, such as 2 or [2, 3]")
        old = follow.path if isinstance(follow, Run) else Path(follow) if follow else None
        return revise.regroup(
            self.path, changes, names or {}, merges, splits, old, self.threads, self.listener
        )

    def compare_methods(
        self, methods: Sequence[str], *, max_k: int | None = None
    ) -> tuple[dict[str, tuple[ScreeRow, ...]], Path]:
        """Draw the scree curves of several clustering methods together. The superclasses stay.

        Args:
            methods: Each METHOD or METHOD:DISTANCE, such as `["ward", "pam:manhattan"]`.
            max_k: The largest k to score.

        Returns:
            Each method's curve, and the figure's file.
        """
        if isinstance(methods, str) or not methods:
            raise InputError('give a list of methods to compare, such as ["ward", "kmeans"]')
        return revise.compare_methods(self.path, methods, max_k), self.path / COMPARISON

    def figure(
        self, kind: str, *, ax: "Axes | None" = None, data: Rows | None = None, **options: Any
    ) -> "Figure":
        """Draw one Matplotlib figure, which is not saved.

        Args:
            kind: One of those that `som plot --list` names, such as "umatrix".
            ax: Axes to draw in, for the kinds that have one panel.
            data: The new rows that the "drift" kind shows.
            **options: Those of `som plot`: `features`, `groups`, `borders`, `between`,
                `shared_axis`, `variable`, `title`, `bare`, `size`, `dpi`, `colormap` and `range`.
                The "contrast" kind also takes `by`, `sheet` and `paired`.
        """
        if data is not None and kind != "drift":
            raise InputError(f"the {kind} figure does not take data=; only drift does")
        view = self.view if data is None else replace(self.view, metrics=self.evaluate(data))
        if kind == "contrast" and "by" in options:
            view = self._contrasted(*(options.pop(key, None) for key in ("by", "sheet", "paired")))
        return kinds.draw(kind, view, Options.of(**options), ax)

    def plot(
        self, wanted: str | Iterable[str] = (), *, format: str = "png", **options: object
    ) -> list[Path]:
        """Save figures in the run's folder, and renew its report.

        Args:
            wanted: Kinds of figure, or "all". Default: those that the run has.
            format: "png", "svg" or "pdf".
            **options: As for `figure`.

        Returns:
            The files that were written.
        """
        names = [wanted] if isinstance(wanted, str) else list(wanted)
        return revise.redraw(self.path, names, format, Options.of(**options), self.listener)

    def verify(
        self, data: FilePath | Sequence[FilePath] = (), settings: Settings | None = None
    ) -> Verdict:
        """Train again in a temporary folder, and compare the results.

        Args:
            data: Where the data is now, if it has moved: its files, or their folder.
            settings: `compute.*` keys.

        Returns:
            Whether the result is the `same`, and if not, the `causes`.
        """
        if (places := as_paths(data)) is None and not (isinstance(data, Sequence) and not data):
            raise InputError("verify reads the run's files; give their paths, or their folder")
        trainer, compute = Trainer(self.threads, self.listener), compute_settings(settings or {})
        return verify(self._stored, trainer, places or (), compute)

    def _contrasted(self, by: str, sheet: FilePath | None, paired: str | None) -> MapView:
        from somcli.pipeline.contrast import contrast

        view = self.view
        return replace(view, contrast=contrast(view, by, sheet, paired, self.listener.note))

    def _figure_saver(self, kind: str, file: FilePath | None) -> Callable[[MapView], None]:
        """Check the file's suffix before any work, and return what draws a view in it."""
        path = Path(file or "")
        if file and path.suffix.lower()[1:] not in FORMATS:
            raise InputError(f"the {kind} figure needs a .png, .svg or .pdf file")

        def save(view: MapView) -> None:
            wanted = {kind + path.suffix.lower(): Options()}
            for _, content in kinds.files(view, wanted, self.listener.note):
                path.write_bytes(content)

        return save

    def _new_data(
        self, data: Rows, settings: Settings | None, labels: ArrayLike | None = None
    ) -> NewData:
        table, compute = new_rows.open_rows(self._stored, data, settings, labels)
        return NewData(self.model, table, compute, self.threads, self.listener)


def _data_frame(blocks: Iterable[ColumnBlock]) -> "pd.DataFrame":
    def plain(cells: np.ndarray | pa.Array) -> pa.Array:
        return arrow.without_dictionary(arrow.as_array(cells))

    tables = (pa.table({name: plain(cells) for name, cells in b.items()}) for b in blocks)
    return pa.concat_tables(tables).to_pandas()

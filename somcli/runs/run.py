"""A finished run, and all that can be asked of it. The commands and the Python API share it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self

import numpy as np

from somcli.config.loading import compute_settings
from somcli.config.schema import Config
from somcli.errors import InputError
from somcli.figures import kinds
from somcli.figures.options import Options
from somcli.formats.write import check_fits, is_typed, table_writer
from somcli.listener import SILENT, Listener
from somcli.model import Model
from somcli.pipeline.metrics import Metrics, score
from somcli.pipeline.new_data import as_paths
from somcli.pipeline.superclass_tables import summary_lines
from somcli.runs import new_rows, provenance, revise, unit_tables
from somcli.runs.display import data_frame, run_html
from somcli.runs.record import Record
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


class Run:
    """A finished run folder. Get one from `somcli.train`, `somcli.resume` or `Run.open`.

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
        return run_html(self._stored)

    @property
    def _stored(self) -> StoredRun:
        """Read anew if a command has changed the run, here or in another process."""
        if (now := StoredRun(self.path)).record != self._last_read.record:
            self._last_read = now
        return self._last_read

    @property
    def model(self) -> Model:
        """The map: `weights` in scaled units, `values` in original ones, `grid`, `superclasses`."""
        return self._stored.model

    @property
    def config(self) -> Config:
        """Every setting as it was resolved, but for `compute`."""
        return provenance.own_config(self._stored)

    @property
    def metrics(self) -> Metrics:
        """The measures of each split, as in metrics.json."""
        return self._stored.metrics

    @property
    def record(self) -> Record:
        """Versions, data files, row counts, column roles and times, as in run.json."""
        return self._stored.record

    @property
    def view(self) -> MapView:
        """The arrays behind the figures and the report."""
        return self._stored.view

    @property
    def units(self) -> "pd.DataFrame":
        """A line per unit, as in units.csv."""
        return data_frame([unit_tables.units(self.view)])

    @property
    def profiles(self) -> "pd.DataFrame":
        """A line per superclass, as in superclasses.csv. Empty if the run has none."""
        return data_frame([unit_tables.superclasses(self.view) or {"superclass": np.empty(0, int)}])

    @property
    def superclass_summary(self) -> list[str]:
        """These lines say how the superclasses were found, and how far to trust them."""
        return summary_lines(self.view) if self.view.superclasses else []

    @property
    def groups(self) -> "pd.DataFrame":
        """The rows of each `data.group` in each superclass, as in groups.csv; or empty."""
        empty = dict.fromkeys(("group", "superclass", "rows", "share"), np.empty(0))
        return data_frame([unit_tables.groups(self.view) or empty])

    @property
    def assignments(self) -> "pd.DataFrame":
        """A line per row that the run read, as in assignments.csv."""
        blocks = self._stored.assignments()
        frame = data_frame(dict(zip(b.schema.names, b.columns, strict=True)) for b in blocks)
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

        new = new_rows.open_rows(self._stored, data, settings)
        blocks = partial(new_rows.mapped, new, self.threads, self.listener, explain=explain)
        if not isinstance(data, pd.DataFrame):
            return data_frame(blocks(keep=keep))
        placed = data_frame(blocks()).set_axis(data.index)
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
                gets a sheet of the superclasses' profiles.
            data, settings, keep, explain: As for `map`.
            impute: Write the input table, with each missing feature filled from the row's unit.
                With `keep` or `explain`, the results follow it.
            verbatim: Put no apostrophe before text that a spreadsheet would run as a formula.
            force: Replace `target` if it exists, unless it is the input or part of the run.
        """
        new = new_rows.open_rows(self._stored, data, settings)
        if isinstance(target, str | os.PathLike):
            new_rows.check_target(self._stored, target := Path(target), new, force)
        blocks = new_rows.mapped(
            new,
            self.threads,
            self.listener,
            keep=keep,
            impute=impute,
            explain=explain,
            typed=is_typed(target),
            check_rows=partial(check_fits, target),
        )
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
    ) -> Metrics:
        """Measure how faithfully the map represents rows, and how well it predicts.

        Args:
            data: New rows. Without them, the stored measures are returned.
            settings: How to read them.
            labels: (rows,) known classes, for rows in memory.

        Returns:
            The measures of each split, or `{"data": measures}` of new rows.
        """
        if data is None:
            return self.metrics
        new = new_rows.open_rows(self._stored, data, settings, labels)
        if new.model.classifier and not new.table.has_labels:
            unapplied = ", and drop_labels cannot be applied" if new.model.drop_labels else ""
            self.listener.note(no_labels_note(new.table) + unapplied)
        with new.placed(self.threads, self.listener, measure=True) as (placement, engine):
            scored = score(new.model, placement, engine.threads, self.listener).get("test")
        if not scored or not scored["rows"]:
            raise InputError("no row can be scored: each is blank, or of a class in drop_labels")
        return {"data": scored}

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
        new = None if data is None else new_rows.open_rows(run, data, settings, labels)
        return new_rows.compare_with_baselines(
            run, new, settings or {}, self.threads, self.listener
        )

    def superclass(
        self,
        *,
        k: int | str | None = None,
        method: str | None = None,
        distance: str | None = None,
        max_k: int | None = None,
        names: Mapping[int, str] | None = None,
        merge: Sequence[int] | Sequence[Sequence[int]] | None = None,
    ) -> Superclasses:
        """Cluster the units anew, or name and merge the superclasses. Every file is renewed.

        Args:
            k, method, distance, max_k: The `superclass.*` keys. Each stays as it was last asked
                for unless it is given.
            names: Such as `{1: "Savers"}`, by today's numbers. An empty name removes one.
            merge: Superclasses to make one, such as `[2, 3]`, or several such lists.

        Returns:
            The new superclasses, with each unit's number in `labels`.
        """
        changes = {"k": k, "method": method, "distance": distance, "max_k": max_k}
        return revise.regroup(self.path, changes, names or {}, merge or (), self.listener)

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
        return revise.compare_methods(self.path, methods, max_k), self.path / revise.COMPARISON

    def figure(self, kind: str, *, ax: "Axes | None" = None, **options: object) -> "Figure":
        """Draw one Matplotlib figure, which is not saved.

        Args:
            kind: One of those that `som plot --list` names, such as "umatrix".
            ax: Axes to draw in, for the kinds that have one panel.
            **options: Those of `som plot`: `features`, `groups`, `borders`, `between`, `title`,
                `bare`, `size`, `dpi`, `colormap` and `range`.
        """
        return kinds.draw(kind, self.view, Options.of(**options), ax)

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
        trainer, compute = Trainer(self.threads, self.listener), compute_settings(settings or {})
        return verify(self._stored, trainer, as_paths(data) or (), compute)

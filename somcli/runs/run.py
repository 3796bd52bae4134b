"""A finished run, and all that can be asked of it. The commands and the Python API share it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self

import numpy as np

from somcli.config.loading import compute_settings
from somcli.config.schema import Config
from somcli.dataset.engine import start_engine
from somcli.dataset.splitting import TEST, TRAIN, VALIDATION
from somcli.errors import InputError
from somcli.figures import kinds
from somcli.formats.write import table_writer
from somcli.listener import SILENT, Listener
from somcli.model import Model
from somcli.pipeline.metrics import Metrics, score
from somcli.pipeline.new_data import FORMAT_KEYS, NewData, as_paths
from somcli.pipeline.prepare import first_estimate, no_labels_note, open_tables
from somcli.runs import assignments, revise
from somcli.runs.folder import CONFIG, Folder, sha256
from somcli.runs.train import Trainer, changed_data, input_files
from somcli.runs.verify import Verdict, verify
from somcli.tables.impute import write_imputed
from somcli.view import MapView

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from somcli.analysis.superclass_result import Superclasses

Settings = Mapping[str, Any]


class Run:
    """A run folder. `data` is a path, a list of paths, a data frame or an array, and `settings`
    are dotted keys as for `--set`."""

    def __init__(
        self, folder: Folder, listener: Listener = SILENT, threads: int | None = None
    ) -> None:
        self.folder, self.listener, self.threads = folder, listener, threads

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        *,
        listener: Listener = SILENT,
        threads: int | None = None,
    ) -> Self:
        """The run at `path`, or the newest in it. An unfinished or failed one is an error."""
        folder = Folder.finished(Path(path))
        if folder.path != Path(path):
            listener.note(f"using {folder.path}")
        return cls(folder, listener, threads)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def path(self) -> Path:
        return self.folder.path

    @cached_property
    def model(self) -> Model:
        return Model.load(self.path / "model.npz")

    @property
    def config(self) -> Config:
        """Every setting as it was resolved, but for `compute`."""
        return self.folder.config

    @property
    def metrics(self) -> Metrics:
        return self.folder.read_json("metrics.json")

    @property
    def view(self) -> MapView:
        """The arrays behind the figures."""
        return revise.Stored(self.folder).view

    def map(self, data: Any, settings: Settings | None = None) -> "pd.DataFrame":
        """A line per row: its unit, distance, superclass, predicted class and outlier mark.

        A data frame's index is kept.
        """
        import pyarrow as pa

        from somcli.formats.arrow import decoded, from_numpy

        new = self._open(data, settings)
        with new.placed(self.threads, self.listener, measure=False) as (placement, _):
            blocks = [
                {
                    n: from_numpy(c) if isinstance(c, np.ndarray) else decoded(c)
                    for n, c in b.items()
                }
                for b in assignments.assignment_blocks(
                    self.model, placement, label=new.table.has_labels, outlier=True
                )
            ]
        placed = pa.concat_tables(map(pa.table, blocks)).to_pandas()
        return placed.set_axis(data.index) if hasattr(data, "columns") else placed

    def map_to(
        self,
        target: str | os.PathLike[str] | BinaryIO,
        data: Any,
        settings: Settings | None = None,
        *,
        impute: bool = False,
        verbatim: bool = False,
        force: bool = False,
    ) -> None:
        """Write what `map` returns or, with `impute`, the input table with its gaps filled."""
        new = self._open(data, settings)
        if isinstance(target, str | os.PathLike):
            self._check_target(target := Path(target), new.table.files, force)
        with new.placed(self.threads, self.listener, measure=False) as (placement, _):
            if impute:
                write_imputed(new.table, new.fills(placement), target, verbatim)
                return
            with table_writer(target, verbatim=verbatim) as writer:
                for columns in assignments.assignment_blocks(
                    self.model, placement, label=new.table.has_labels, outlier=True
                ):
                    writer.write(columns)

    def evaluate(
        self, data: Any = None, settings: Settings | None = None, *, labels: Any = None
    ) -> Metrics:
        """The stored measures, or `{"data": measures}` of new rows."""
        if data is None:
            return self.metrics
        new = self._open(data, settings, labels)
        if self.model.classifier and not new.table.has_labels:
            unapplied = ", and drop_labels cannot be applied" * bool(self.model.drop_labels)
            self.listener.note(no_labels_note(new.table) + unapplied)
        with new.placed(self.threads, self.listener, measure=True) as (placement, engine):
            scored = score(self.model, placement, engine).get("test")
        if not scored or not scored["rows"]:
            raise InputError("no row can be scored: each is blank, or of a class in drop_labels")
        return {"data": scored}

    def baselines(
        self, data: Any = None, settings: Settings | None = None, *, labels: Any = None
    ) -> dict[str, Any]:
        """The map beside k-means and PCA, on `data` or else the test, validation or training rows.

        The training data must be where the run found it.
        """
        from somcli.pipeline.baselines import WORKING_BYTES, baselines

        config = self.config
        if not self.folder.record.get("data"):
            raise InputError("baselines read the training rows again, but those were in memory")
        tables = open_tables(config.data)
        digests = {file: sha256(file) for file in input_files(config, tables)}
        if difference := changed_data(self.folder.record.get("data", []), digests):
            raise InputError(f"baselines are fitted on the run's training rows, but {difference}")
        new = None if data is None else self._open(data, settings, labels)
        compute = new.compute if new else compute_settings(settings or {})
        if compute.scheduler:
            self.listener.note("baselines use a sample, and run here in place of the scheduler")
        compute = compute.model_copy(update={"scheduler": None})
        job = replace(first_estimate(config, tables[0]), refines=False, other_bytes=WORKING_BYTES)
        with start_engine(compute, self.threads, job, self.listener) as engine:
            training = engine.read(tables[0], config.data)
            if apart := (new.table if new else tables[1]):
                scored, split = engine.read(apart, config.data, all_in=TEST), TEST
            else:
                held = training.split_counts
                scored, split = training, next(s for s in (TEST, VALIDATION, TRAIN) if held[s])
            found = baselines(self.model, training, scored, split, config.seed)
        return found | ({"split": "data"} if new else {})

    def superclass(self, **settings: Any) -> "Superclasses":
        """Cluster the units anew, with any of `method`, `k`, `distance` and `max_k` changed."""
        found = revise.regroup(self.folder, settings, self.listener)
        self.__dict__.pop("model", None)
        return found

    def figure(
        self, kind: str, *, features: Sequence[str] | None = None, borders: bool = True
    ) -> "Figure":
        """One Matplotlib figure, which is not saved."""
        return kinds.draw(kind, self.view, features=features, borders=borders)

    def plot(
        self,
        wanted: Iterable[str] = (),
        *,
        format: str = "png",
        features: Sequence[str] | None = None,
        borders: bool = True,
    ) -> list[Path]:
        """Save the `wanted` kinds, `all`, or else the run's usual ones, and renew the report."""
        names = [wanted] if isinstance(wanted, str) else list(wanted)
        return revise.redraw(self.folder, names, format, features, borders, self.listener)

    def verify(
        self, data: Sequence[str | os.PathLike[str]] = (), settings: Settings | None = None
    ) -> Verdict:
        """Train again in a temporary folder. `data` is where the files are now, if they moved."""
        trainer = Trainer(self.threads, self.listener)
        return verify(self.folder, trainer, as_paths(data) or (), compute_settings(settings or {}))

    def _open(self, data: Any, settings: Settings | None, labels: Any = None) -> NewData:
        return NewData.open(
            self.model, data, self._known_format(data) | dict(settings or {}), labels
        )

    def _known_format(self, data: Any) -> dict[str, Any]:
        """The settings that training needed to read a file, if this is that very file."""
        paths = [path for path in as_paths(data) or () if path.is_file()]
        if not paths or not (self.path / CONFIG).exists():
            return {}
        trained = self.config.data
        needed = {f"data.{k}": v for k in FORMAT_KEYS if (v := getattr(trained, k)) is not None}
        known = {file["sha256"] for file in self.folder.record.get("data", [])}
        return needed if needed and all(sha256(path) in known for path in paths) else {}

    def _check_target(self, target: Path, inputs: Iterable[Path], force: bool) -> None:
        if target.suffix.lower() not in (".csv", ".parquet"):
            raise InputError(f"--out {target}: the name must end in .csv or .parquet")
        if not target.parent.is_dir() or target.is_dir():
            raise InputError(f"--out {target}: name a file in a folder that exists")
        if not target.exists():
            return
        if any(target.samefile(file) for file in inputs):
            raise InputError(f"--out {target} is the input itself; give another name")
        if target.parent.samefile(self.path) and target.name in self.folder.record.get("files", {}):
            raise InputError(f"--out {target} is part of the run; give another name")
        if not force:
            raise InputError(f"{target} exists; add --force to replace it")

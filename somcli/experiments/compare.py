"""`som compare` shows what differs between runs, and how far their superclasses agree."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations
from os import PathLike
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from somcli.analysis.classification import adjusted_rand_index, pair_counts
from somcli.analysis.requirements import flat_measures
from somcli.config.loading import PATH_KEYS, flattened
from somcli.config.schema import InitFile
from somcli.errors import InputError
from somcli.formats.write import write_table
from somcli.listener import SILENT, Listener
from somcli.runs.run import Run
from somcli.runs.stored import StoredRun
from somcli.types import FilePath

Line = dict[str, Any]


@dataclass(frozen=True)
class Comparison:
    """A comparison sets the settings and measures of several runs side by side."""

    runs: list[dict[str, Any]]
    """Each entry has the folder as `run`, the `settings` that differ, and the `measures`."""
    agreement: list[dict[str, Any]]
    """Each entry has two `runs` on the same rows, and their superclasses' `adjusted_rand_index`."""

    @property
    def lines(self) -> list[Line]:
        """Each run has a line, and all lines have the same keys."""
        lines = [{"run": run["run"]} | run["settings"] | run["measures"] for run in self.runs]
        lines = with_same_keys(lines)
        indices = {frozenset(pair["runs"]): pair["adjusted_rand_index"] for pair in self.agreement}
        for other in (line["run"] for line in lines if any(line["run"] in p for p in indices)):
            for line in lines:
                line[f"agreement with {other}"] = indices.get(frozenset((line["run"], other)))
        return lines

    @property
    def table(self) -> pd.DataFrame:
        """This frame has a line per run, as `som compare --csv` prints."""
        return pd.DataFrame(self.lines)

    def write_csv(self, stream: BinaryIO) -> None:
        write_table(stream, text_columns(self.lines))

    def _repr_html_(self) -> str:
        return self.table.set_index("run").T.to_html(na_rep="")


def compare(
    *runs: Run | FilePath | Iterable[Run | FilePath], listener: Listener = SILENT
) -> Comparison:
    """Set runs side by side: the settings that differ, their measures, and how far they agree.

    Args:
        *runs: Runs or their folders, one by one or in a list.
        listener: Receives notes.

    Returns:
        A `table` with a line per run; and `runs` and `agreement`, as `som compare --json` prints.

    >>> compare("outputs/iris/001", "outputs/iris/002").table
    """
    given = [run for r in runs for run in ([r] if isinstance(r, Run | str | PathLike) else r)]
    if not given:
        raise InputError("there is no run to compare; give run folders such as outputs/NAME/001")
    opened = (run if isinstance(run, Run) else Run.open(run, listener=listener) for run in given)
    stored = [StoredRun(run.path) for run in opened]
    settings = with_same_keys([_settings(run) for run in stored])
    differing = [key for key in settings[0] if any(s[key] != settings[0][key] for s in settings)]
    described = [
        {
            "run": str(run.path),
            "settings": {key: own[key] for key in differing},
            "measures": flat_measures(run.metrics),
        }
        for run, own in zip(stored, settings, strict=True)
    ]
    return Comparison(described, list(_agreement(stored)))


def with_same_keys(lines: Sequence[Line]) -> list[Line]:
    blank = dict.fromkeys(chain(*lines))
    return [blank | line for line in lines]


def text_columns(lines: Sequence[Line]) -> dict[str, np.ndarray]:
    """Return lines of settings and measures as the columns of a CSV file."""

    def text(value: Any) -> str | None:
        plain = value is None or isinstance(value, str)
        return value if plain else json.dumps(value, ensure_ascii=False)

    return {name: np.array([text(line[name]) for line in lines], object) for name in lines[0]}


def _settings(run: StoredRun) -> Line:
    """Return a run's settings. Data files are named by digest, as their paths differ by folder."""
    settings = flattened(run.config.model_dump(mode="json", exclude={"name", "output", "sweep"}))
    files = " ".join(f"{file.name} ({file.sha256[:8]})" for file in run.record.data)
    return {"data": files} | {k: v for k, v in settings.items() if k not in PATH_KEYS}


def _agreement(runs: Sequence[StoredRun]) -> Iterator[dict[str, Any]]:
    """Yield the adjusted Rand index of each pair of runs that have the same rows."""
    by_rows = defaultdict(list)
    for run in runs:
        if run.config.superclass:
            by_rows[_source_of_rows(run)].append(run)
    for alike in filter(lambda alike: len(alike) > 1, by_rows.values()):
        labels = [np.nan_to_num(run.assigned("superclass")).astype(np.int32) for run in alike]
        for (one, ours), (other, theirs) in combinations(zip(alike, labels, strict=True), 2):
            if len(ours) == len(theirs):
                # Superclass 0 stands for the rows that have no unit.
                counts = pair_counts(ours, theirs, (ours.max() + 1, theirs.max() + 1))[1:, 1:]
                index = adjusted_rand_index(counts)
                yield {"runs": [str(one.path), str(other.path)], "adjusted_rand_index": index}


def _source_of_rows(run: StoredRun) -> tuple[object, ...]:
    """Return a key that is equal for runs that read the same rows."""
    data, files = run.config.data, run.record.data
    if isinstance(run.config.training.init, InitFile):
        files = files[:-1]
    chosen = data.model_dump_json(include={"sheet", "key", "variable", "where"})
    return tuple(file.sha256 for file in files) or run.path, chosen

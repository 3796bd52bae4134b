"""`som verify`: training a run again from its own record, and saying why it differs."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from somcli.config.data import TestFiles
from somcli.config.schema import Compute, Config, Output
from somcli.config.training import InitFile
from somcli.core.state import HistoryLine
from somcli.errors import InputError
from somcli.model import Model
from somcli.pipeline.prepare import open_tables
from somcli.pipeline.summary import Summary
from somcli.runs.assignments import FILE_NAMES, numbers_in, read_assignments, stored_assignments
from somcli.runs.folder import Folder, sha256
from somcli.runs.train import Trainer, changed_data, input_files
from somcli.version import ALGORITHM_VERSION

RESULT_FILES = (
    "model.npz", "weights.csv", "units.csv", "history.csv", "metrics.json", "superclasses.csv",
    *FILE_NAMES,
)  # fmt: skip


@dataclass(frozen=True)
class Verdict:
    causes: list[str]
    """Empty if the result is the same."""
    notes: list[str] = field(default_factory=list)

    @property
    def same(self) -> bool:
        return not self.causes


def verify(folder: Folder, trainer: Trainer, data: Sequence[Path], compute: Compute) -> Verdict:
    record = folder.record
    if "files" not in record:
        raise InputError(f"{folder.path} has no record to verify against; it needs its run.json")
    edited = {name for name in record["files"] if folder.was_edited(name)}
    if edited := edited | set(record.get("edited", [])):
        return Verdict([f"{name} was edited or removed after the run" for name in sorted(edited)])
    if not record["data"]:
        raise InputError(f"{folder.path} was trained on rows in memory, so it cannot be verified")
    config = _relocated(folder.config, data)
    quiet = Output(figures=False, report=False)
    config = config.model_copy(update={"output": quiet, "compute": compute})
    try:
        tables = open_tables(config.data)
        digests = {file: sha256(file) for file in input_files(config, tables)}
    except (InputError, OSError) as error:
        present = {path: sha256(path) for path in config.data.path if path.is_file()}
        if set(present.values()) - {file["sha256"] for file in record["data"]}:
            return Verdict([f"the data has changed, and can no longer be read as it was: {error}"])
        advice = "If the data has moved, give --data its file, or the folder of all its files"
        raise InputError(f"{error}\n{advice}") from None
    if difference := changed_data(record["data"], digests):
        return Verdict([f"the data has changed: {difference}"])
    with tempfile.TemporaryDirectory(prefix="som-verify-") as scratch:
        again = trainer.train(config, Path(scratch), tables)
        differing = [
            n for n in RESULT_FILES if again.record["files"].get(n) != record["files"].get(n)
        ]
        if record["versions"]["algorithm"] != ALGORITHM_VERSION:
            differing = _differing_parts(folder.path, again.path)
        differences = _differences(folder.path, again.path, differing) if differing else []
        versions = _version_changes(record["versions"], again.record["versions"])
    return Verdict(versions + differences) if differences else Verdict([], versions)


def _differing_parts(run: Path, again: Path) -> list[str]:
    """Of the map itself, which an earlier algorithm version's settings must still give."""
    then, now = (_the_map(folder) for folder in (run, again))
    return [name for name in then if not np.array_equal(then[name], now[name], equal_nan=True)]


def _the_map(folder: Path) -> dict[str, np.ndarray]:
    model, blocks = Model.load(folder / "model.npz"), read_assignments(stored_assignments(folder))
    placed = [[numbers_in(block["unit"]), numbers_in(block["distance"], float)] for block in blocks]
    return {
        "the weights": model.weights,
        "the scaling": np.stack([model.encoding.offset, model.encoding.scale]),
        "the rows' units and distances": np.concatenate(placed, axis=1),
    }


def _relocated(config: Config, places: Sequence[Path]) -> Config:
    """With the data at `places`. A single folder stands for each of the run's files by its name."""
    if not places:
        return config
    if len(places) > 1 or not places[0].is_dir():
        return config.model_copy(
            update={"data": config.data.model_copy(update={"path": tuple(places)})}
        )

    def moved(section: Any) -> Any:
        update: dict[str, Any] = {"path": tuple(places[0] / path.name for path in section.path)}
        update["label_path"] = section.label_path and places[0] / section.label_path.name
        return section.model_copy(update=update)

    data, training = moved(config.data), config.training
    if isinstance(data.test, TestFiles):
        data = data.model_copy(update={"test": moved(data.test)})
    if isinstance(init := training.init, InitFile) and (places[0] / init.path.name).exists():
        training = training.model_copy(update={"init": InitFile(path=places[0] / init.path.name)})
    return config.model_copy(update={"data": data, "training": training})


def _version_changes(then: dict, now: dict) -> list[str]:
    if then["algorithm"] != ALGORITHM_VERSION:
        return [
            f"the run has algorithm version {then['algorithm']}, and this som has "
            f"{ALGORITHM_VERSION}; the changelog says what changed"
        ]
    return [
        f"the run used {name} {then['libraries'].get(name)}, and this is {version}"
        for name, version in now["libraries"].items()
        if name in ("numpy", "scipy", "scikit-learn") and then["libraries"].get(name) != version
    ]


def _differences(run: Path, again: Path, names: list[str]) -> list[str]:
    found = [f"these files come out differently: {', '.join(names)}"]
    models = [Model.load(folder / "model.npz") for folder in (run, again)]
    histories = [
        Summary.load(folder / "summary.npz", model).arrays["history"]
        for folder, model in zip((run, again), models, strict=True)
    ]
    for then, now in zip(*histories, strict=False):
        if len(columns := np.flatnonzero(np.nan_to_num(then) != np.nan_to_num(now))):
            at = columns[0]
            found.append(
                f"training first differs at epoch {then[0]:g}: {HistoryLine._fields[at]} was "
                f"{then[at]:.10g} and is {now[at]:.10g}, a gap of {abs(then[at] - now[at]):.3g}"
            )
            break
    if models[0].weights.shape == models[1].weights.shape:
        gap = np.abs(models[0].weights - models[1].weights).max()
        found.append(f"the final weights differ by up to {gap:.3g} in scaled units")
    return found

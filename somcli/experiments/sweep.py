"""`som sweep` checks every combination of settings, trains them in a pool, and recommends one."""

import hashlib
import math
import os
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from itertools import chain, product
from multiprocessing import active_children, connection, get_context, parent_process
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from somcli.analysis.requirements import flat_measures
from somcli.api import check_figures
from somcli.config import loading
from somcli.config.loading import config_text, flattened, with_overrides
from somcli.config.schema import Compute, Config
from somcli.dataset.budget import machine_threads, memory_limit
from somcli.errors import InputError, RunError, SomError, cli_or_python
from somcli.experiments.compare import Line, text_columns
from somcli.experiments.recommend import RULE, Candidate, at_the_edge, describe, recommend
from somcli.files import atomic, check_unused, shell_quoted, write_text
from somcli.formats.write import write_table
from somcli.listener import SILENT, Listener
from somcli.runs import provenance
from somcli.runs.folder import SWEEP_RECORD, locked, next_numbered, write_json
from somcli.runs.stored import StoredRun, read_json, read_settings
from somcli.runs.train import Trainer
from somcli.types import FilePath, Settings

if TYPE_CHECKING:
    import pandas as pd

_MEMORY_PER_JOB = 1_000_000_000
MAX_RUNS = 10_000
DEFAULT_VALIDATION = 0.2
_NOT_SWEPT = ("sweep", "name", "output.dir", "compute")


@dataclass(frozen=True)
class SweepPlan:
    path: Path
    tree: dict[str, Any]
    """This is the config without its `sweep:` section."""
    combinations: list[dict[str, Any]]
    configs: list[Config]

    @classmethod
    def load(cls, path: Path, overrides: Mapping[str, Any]) -> Self:
        """Read a config and expand its sweep. A key that `overrides` sets is not swept."""
        tree = with_overrides(read_settings(path), overrides)
        swept = tree.pop("sweep", None)
        if not swept or not isinstance(swept, dict):
            raise InputError(f"{path} has nothing to sweep; add, say, sweep: {{seed: [0, 1, 2]}}")
        keys = [key for section in swept.items() for key in flattened(dict([section]))]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise InputError(f"{path}: sweep: {repeated[0]} is set twice; keep one")
        fixed = {k: v for k, v in flattened(overrides).items() if not k.startswith("sweep")}
        swept = {key: values for key, values in flattened(swept).items() if key not in fixed}
        for key, values in swept.items():
            if any(key == other or key.startswith(f"{other}.") for other in _NOT_SWEPT):
                raise InputError(f"{path}: sweep: {key} never changes a result; remove it")
            if not isinstance(values, list) or not values:
                raise InputError(
                    f"{path}: sweep: {key} is {values}, but should be a list of values"
                )
            if len({repr(value) for value in values}) < len(values):
                raise InputError(f"{path}: sweep: {key} lists a value twice; keep one")
        if (count := math.prod(map(len, swept.values()))) > MAX_RUNS:
            raise InputError(
                f"{path}: the sweep has {count:,} runs, past the limit of {MAX_RUNS:,}; "
                "list fewer values"
            )
        combinations = [dict(zip(swept, each, strict=True)) for each in product(*swept.values())]
        if clashes := [key for values in combinations for key in flattened(values) if key in fixed]:
            raise InputError(
                f"{loading.overrides_name()} {clashes[0]} clashes with a section under sweep: in "
                f"{path}; keep one"
            )
        configs = [_with_validation(_config(path, tree, values)) for values in combinations]
        return cls(path, tree, combinations, configs)

    def digest(self, folder: Path) -> str:
        """Return a hash of the planned runs that does not depend on the working directory."""
        portable = (config.model_copy(update={"compute": Compute()}) for config in self.configs)
        texts = (config_text(config, folder) for config in portable)
        return hashlib.sha256("".join(texts).encode()).hexdigest()


def _config(path: Path, tree: dict[str, Any], values: Mapping[str, Any]) -> Config:
    place = f"{path}, sweep with {describe(values)}"
    config = loading.validate(with_overrides(tree, values), place)
    check_figures(config, str(path))
    return loading.with_data(config, place)


def _with_validation(config: Config) -> Config:
    if config.data.validation == 0:
        raise InputError("a sweep chooses on validation rows; set data.validation above 0")
    share = config.data.validation or DEFAULT_VALIDATION
    return config.model_copy(update={"data": config.data.model_copy(update={"validation": share})})


@dataclass(frozen=True)
class Outcome:
    """An outcome says how one run ended. Its `status` is 0, or a command's exit status."""

    path: Path
    status: int = 0
    error: str = ""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class Sweep:
    """A finished sweep has a folder, a summary of its runs, and a recommendation."""

    path: Path
    lines: list[Line]
    """Each run has a line with its folder's name, swept values, state and measures."""
    failures: list[Outcome]
    candidates: list[Candidate]
    recommended: dict[str, Candidate]
    """Each is listed under the name of the config that was written for it, such as best.yaml."""
    rule: ClassVar[str] = RULE

    def __repr__(self) -> str:
        chosen = {name: candidate.values for name, candidate in self.recommended.items()}
        return f"Sweep({str(self.path)!r}, runs={len(self.lines)}, recommended={chosen})"

    @property
    def summary(self) -> "pd.DataFrame":
        """This frame has a line per run, as summary.csv has."""
        import pandas as pd

        return pd.DataFrame(self.lines)


def sweep(
    config: FilePath,
    settings: Settings | None = None,
    *,
    out: FilePath | None = None,
    jobs: int | None = 1,
    listener: Listener = SILENT,
) -> Sweep:
    """Train every combination under a config's `sweep:`, and recommend one.

    Args:
        config: The config's path.
        settings: Dotted keys. `{"seed": 1}` fixes a key, and `{"sweep.seed": [0, 1]}` sweeps it.
        out: A new folder, or this sweep's own to finish what is left.
        jobs: Processes that share the runs, or None for one per core. With more than one, a
            script needs `if __name__ == "__main__":`, as for `multiprocessing`.
        listener: Receives notes and progress.

    Returns:
        The sweep's `path`, its `summary` data frame, the `recommended` settings, and any
        `failures`. A failed run does not stop the others.

    >>> swept = sweep("configs/iris.yaml", {"sweep.grid.rows": [3, 5, 8]})
    >>> best = train(swept.path / "best.yaml")
    """
    plan = SweepPlan.load(Path(config), settings or {})
    first = plan.configs[0]
    out = Path(out or next_numbered(first.output.dir / f"{first.name}-sweep"))
    if not (out / SWEEP_RECORD).exists():
        check_unused(out)
    out.mkdir(parents=True, exist_ok=True)
    with locked(out, wait=False):
        paths = [out / f"{number:03}" for number in range(1, len(plan.configs) + 1)]
        _begin_or_check(out, plan, paths)
        try:
            failures = _train(plan, paths, jobs, listener)
        except KeyboardInterrupt:
            again = cli_or_python(f"--out {shell_quoted(out)}", f"out={str(out)!r}")
            listener.note(f"interrupted; to finish the sweep, repeat it with {again}")
            raise
        lines, candidates = _summarize(plan, paths, failures)
        write_table(out / "summary.csv", text_columns(lines))
        if not candidates and not failures:
            raise InputError("no run had a validation row to choose by; raise data.validation")
        recommended = _write_recommendations(plan, candidates, out)
    for name, candidate in recommended.items():
        if edges := at_the_edge(candidate, candidates):
            listener.note(
                f"{name} is at the edge of the range, so a better choice may lie beyond it: "
                + "; ".join(edges)
            )
    return Sweep(out, lines, failures, candidates, recommended)


def _begin_or_check(out: Path, plan: SweepPlan, paths: list[Path]) -> None:
    """Record a new sweep's plan, or check that a begun one has the same plan and data."""
    remedy = f"give {cli_or_python('--out', 'out=')} a new folder"
    if not (out / SWEEP_RECORD).exists():
        write_json(out / SWEEP_RECORD, {"plan": plan.digest(out), "runs": len(paths)})
    elif read_json(out / SWEEP_RECORD).get("plan") != plan.digest(out):
        raise InputError(f"{out} holds a sweep with other settings; {remedy}")
    finished = filter(lambda run: run.is_finished, map(StoredRun, paths))
    for run in {run.record.data: run for run in finished}.values():
        files = provenance.files_at(run.path / file.path for file in run.record.data)
        if difference := provenance.changed_data(run, provenance.fingerprints(files, run.path)):
            raise InputError(
                f"the data has changed since this sweep began: {difference}; "
                f"restore it, or {remedy}"
            )


def _train(
    plan: SweepPlan, paths: list[Path], jobs: int | None, listener: Listener
) -> list[Outcome]:
    """Train the runs that are not finished, and return those that failed."""
    finished = {path for path in paths if StoredRun(path).is_finished}
    left = [(c, path) for c, path in zip(plan.configs, paths, strict=True) if path not in finished]
    if finished:
        listener.note(f"{len(finished):,} of {len(paths):,} runs are already finished")
    memory = memory_limit(plan.configs[0].compute)
    room = max(memory // _MEMORY_PER_JOB, 1)
    if jobs and jobs > room:
        listener.note(f"compute.memory has room for {room} of {jobs} jobs, at 1 GB each")
    jobs = max(min(jobs or machine_threads(), room, len(left)), 1)
    if jobs > 1:
        left = [(_with_memory(config, memory // jobs), path) for config, path in left]
    failures, notes = [], set()
    with listener.task("Sweeping", len(left)) as advance:
        for outcome in train_all(left, jobs, max(machine_threads() // jobs, 1)):
            if outcome.status:
                failures.append(outcome)
                listener.note(f"{outcome.path} failed: {outcome.error}")
            for note in [note for note in outcome.notes if note not in notes]:
                notes.add(note)
                listener.note(note)
            advance(1)
    return failures


def _with_memory(config: Config, n_bytes: int) -> Config:
    compute = config.compute.model_copy(update={"memory": f"{n_bytes // 10**6}MB"})
    return config.model_copy(update={"compute": compute})


def _summarize(
    plan: SweepPlan, paths: list[Path], failures: list[Outcome]
) -> tuple[list[Line], list[Candidate]]:
    """Return the lines of summary.csv, and the finished runs gathered into candidates."""
    # Runs that differ only in a seed are averaged. With a test share, one split's validation rows
    # are another's test rows, so runs with different split seeds then stay apart.
    holds_out = any(isinstance(c.data.test, float) and c.data.test for c in plan.configs)
    seed_keys = ("seed",) if holds_out else ("seed", "data.split_seed")
    failed = {failure.path for failure in failures}
    lines: list[Line] = []
    candidates: dict[str, Candidate] = {}
    for values, run in zip(plan.combinations, map(StoredRun, paths), strict=True):
        line = {"run": run.path.name} | values
        if run.path in failed:  # The message itself may quote a cell.
            lines.append(line | {"state": "failed", "error": run.record.error or "did not finish"})
            continue
        lines.append(line | {"state": "finished"} | flat_measures(run.metrics))
        if "validation" in run.record.rows:
            unseeded = {k: v for k, v in loading.as_overrides(values).items() if k not in seed_keys}
            if (name := describe(unseeded)) not in candidates:
                candidates[name] = Candidate(unseeded, run.model.grid.n_units, [])
            candidates[name].metrics.append(run.metrics)
    names = sorted(dict.fromkeys(chain(*lines)), key=lambda name: name == "error")
    return [dict.fromkeys(names) | line for line in lines], list(candidates.values())


def _write_recommendations(
    plan: SweepPlan, candidates: list[Candidate], out: Path
) -> dict[str, Candidate]:
    """Write the best configs and tradeoff.png, and return the choices by file name."""
    if not candidates:
        return {}
    from somcli.figures.comparisons import tradeoff
    from somcli.figures.render import render

    best = recommend(candidates)
    names = ["best.yaml", *(f"best-{number}.yaml" for number in range(2, len(best) + 1))]
    for name, candidate in zip(names, best, strict=True):
        write_text(out / name, config_text(_config(plan.path, plan.tree, candidate.values), out))
    quantization, topographic = np.array([candidate.errors for candidate in candidates]).T
    figure = tradeoff(
        list(map(str, candidates)),
        quantization,
        topographic,
        np.array([candidate.is_best_tradeoff(candidates) for candidate in candidates]),
        candidates.index(best[0]),
        [candidate.group for candidate in candidates],
        plan.configs[0].name,
    )
    with atomic(out / "tradeoff.png") as partial:
        partial.write_bytes(render(figure, "png"))
    return dict(zip(names, best, strict=True))


class _NoteKeeper(Listener):
    def __init__(self) -> None:
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        self.notes.append(text)


def train_all(runs: Sequence[tuple[Config, Path]], n_jobs: int, threads: int) -> Iterator[Outcome]:
    """Train or finish each run. Outcomes come as they end, and a failure stops no other run."""
    if n_jobs == 1:
        yield from (_train_one(config, path, threads) for config, path in runs)
        return
    unguarded = ', or does the script lack `if __name__ == "__main__":`'
    why_lost = f"its process ended; out of memory{cli_or_python('', unguarded)}?"
    waiting, before = list(reversed(runs)), set(active_children())
    while waiting:  # A killed process breaks its pool, so what is left gets a new one.
        with ProcessPoolExecutor(n_jobs, get_context("spawn"), _start_worker) as pool:
            running: dict[Future[Outcome], Path] = {}
            broken = False
            try:
                while running or (waiting and not broken):
                    while waiting and not broken and len(running) < n_jobs:
                        config, path = waiting.pop()
                        running[pool.submit(_train_one, config, path, threads)] = path
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        path = running.pop(future)
                        broken |= isinstance(future.exception(), BrokenProcessPool)
                        lost = Outcome(path, RunError.status, why_lost)
                        yield lost if future.exception() else future.result()
            except KeyboardInterrupt:
                for worker in set(active_children()) - before:
                    worker.terminate()
                raise


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_with_parent() -> None:
        if parent := parent_process():
            connection.wait([parent.sentinel])
            os._exit(RunError.status)

    threading.Thread(target=exit_with_parent, daemon=True).start()


def _train_one(config: Config, path: Path, threads: int) -> Outcome:
    trainer = Trainer(threads, keeper := _NoteKeeper())
    try:
        trainer.train_or_resume(config, path)
    except Exception as error:
        status = error.status if isinstance(error, SomError) else RunError.status
        return Outcome(path, status, str(error) or type(error).__name__)
    return Outcome(path, notes=tuple(keeper.notes))

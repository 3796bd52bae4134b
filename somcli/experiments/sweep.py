"""`som sweep`: training every combination, then summing up and recommending."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from somcli.analysis.requirements import flat_measures
from somcli.config.loading import as_overrides, config_text
from somcli.config.schema import Config
from somcli.dataset.budget import machine_threads, memory_limit
from somcli.errors import InputError
from somcli.experiments.compare import text_columns
from somcli.experiments.plan import SweepPlan
from somcli.experiments.pool import Outcome, train_all
from somcli.experiments.recommend import Setting, describe, on_front, recommend
from somcli.files import atomic, shell_quoted, write_text
from somcli.formats.write import write_table
from somcli.listener import SILENT, Listener
from somcli.runs.folder import SWEEP_RECORD, Folder, check_unused, json_text, next_numbered, sha256
from somcli.runs.run import Run

_MEMORY_PER_JOB = 1_000_000_000


@dataclass(frozen=True)
class SweepResult:
    path: Path
    failures: list[Outcome]
    settings: list[Setting]
    recommended: dict[str, Setting]
    """By the name of the config that was written for it."""


def sweep(
    plan: SweepPlan, out: Path | None = None, jobs: int | None = None, listener: Listener = SILENT
) -> SweepResult:
    first = plan.configs[0]
    out = out or next_numbered(first.output.dir / f"{first.name}-sweep")
    if not (out / SWEEP_RECORD).exists():
        check_unused(out)
    out.mkdir(parents=True, exist_ok=True)
    with (folder := Folder(out)).locked(wait=False):
        if not (out / SWEEP_RECORD).exists():
            write_text(
                out / SWEEP_RECORD, json_text({"plan": plan.digest(out), "runs": len(plan.configs)})
            )
        elif folder.read_json(SWEEP_RECORD).get("plan") != plan.digest(out):
            raise InputError(f"{out} holds a sweep with other settings; give --out a new folder")
        paths = [out / f"{number:03}" for number in range(1, len(plan.configs) + 1)]
        try:
            failures = _train(plan, paths, jobs, listener)
        except KeyboardInterrupt:
            listener.note(f"interrupted; repeat the command with --out {shell_quoted(out)}")
            raise
        settings = _summarize(plan, paths, failures, out / "summary.csv")
        if not settings and not failures:
            raise InputError("no run had a validation row to choose by; raise data.validation")
        return SweepResult(out, failures, settings, _recommend(plan, settings, out))


def _train(
    plan: SweepPlan, paths: list[Path], jobs: int | None, listener: Listener
) -> list[Outcome]:
    finished = {path for path in paths if Folder(path).is_finished}
    _check_same_data(finished)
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


def _check_same_data(finished: set[Path]) -> None:
    recorded = {
        ((path / file["path"]).resolve(), file["sha256"])
        for path in finished
        for file in Folder(path).record["data"]
    }
    for path, digest in recorded:
        if not path.is_file() or sha256(path) != digest:
            raise InputError(
                f"{path.name} has changed since this sweep began; restore it, or give a new --out"
            )


def _summarize(
    plan: SweepPlan, paths: list[Path], failures: list[Outcome], target: Path
) -> list[Setting]:
    errors = {failure.path: failure.error for failure in failures}
    seed_keys = plan.seed_keys
    lines: list[dict[str, Any]] = []
    settings: dict[str, Setting] = {}
    for values, path in zip(plan.combinations, paths, strict=True):
        line = {"run": path.name} | values
        if path in errors:
            lines.append(line | {"state": "failed", "error": errors[path]})
            continue
        run = Run(Folder(path))
        metrics = run.metrics
        lines.append(line | {"state": "finished"} | flat_measures(metrics))
        if "validation" in metrics:
            unseeded = {
                key: value for key, value in as_overrides(values).items() if key not in seed_keys
            }
            setting = Setting(unseeded, run.model.grid.n_units, [])
            settings.setdefault(describe(unseeded), setting).validation.append(
                metrics["validation"]
            )
    names = sorted(dict.fromkeys(name for line in lines for name in line), key="error".__eq__)
    write_table(target, text_columns(lines, names))
    return list(settings.values())


def _recommend(plan: SweepPlan, settings: list[Setting], out: Path) -> dict[str, Setting]:
    if not settings:
        return {}
    from somcli.figures.comparisons import tradeoff
    from somcli.figures.render import render

    best = recommend(settings)
    names = ["best.yaml", *(f"best-{number}.yaml" for number in range(2, len(best) + 1))]
    for name, setting in zip(names, best, strict=True):
        write_text(out / name, config_text(plan.config_for(setting.values), out))
    quantization, topographic = np.array([setting.errors for setting in settings]).T
    figure = tradeoff(
        [describe(setting.values) or "as configured" for setting in settings],
        quantization,
        topographic,
        np.array([on_front(setting, settings) for setting in settings]),
        settings.index(best[0]),
        [setting.group for setting in settings],
        plan.configs[0].name,
    )
    with atomic(out / "tradeoff.png") as partial:
        partial.write_bytes(render(figure, "png"))
    return dict(zip(names, best, strict=True))

"""`som compare`: what differs between runs, and how far their superclasses agree."""

import json
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from somcli.analysis.requirements import flat_measures
from somcli.config.loading import PATH_KEYS, flattened
from somcli.runs import assignments
from somcli.runs.run import Run


def compare(runs: Sequence[Run]) -> dict[str, Any]:
    """`runs`, each with the `settings` that differ and its `measures`; and `agreement` by pair."""
    settings = [_settings(run) for run in runs]
    keys = dict.fromkeys(key for each in settings for key in each)
    differing = [key for key in keys if any(s.get(key) != settings[0].get(key) for s in settings)]
    pairs = combinations([run for run in runs if run.model.superclasses is not None], 2)
    return {
        "runs": [
            {
                "run": str(run.path),
                "settings": {key: own.get(key) for key in differing},
                "measures": flat_measures(run.metrics),
            }
            for run, own in zip(runs, settings, strict=True)
        ],
        "agreement": [
            {"runs": [str(a.path), str(b.path)], "adjusted_rand_index": index}
            for a, b in pairs
            if _rows(a) == _rows(b) and (index := _agreement(a, b)) is not None
        ],
    }


def text_columns(lines: Sequence[dict[str, Any]], names: Sequence[str]) -> dict[str, np.ndarray]:
    """Lines of settings and measures as the columns of a CSV file."""

    def text(value: Any) -> str | None:
        plain = value is None or isinstance(value, str)
        return value if plain else json.dumps(value, ensure_ascii=False)

    return {name: np.array([text(line.get(name)) for line in lines], object) for name in names}


def _settings(run: Run) -> dict[str, Any]:
    """Files count by their content, as the same one has another path from each folder."""
    settings = flattened(run.config.model_dump(mode="json", exclude={"name", "output", "sweep"}))
    files = [
        f"{f['path'].rpartition('/')[2]} ({f['sha256'][:8]})" for f in run.folder.record["data"]
    ]
    return {"data": " ".join(files)} | {k: v for k, v in settings.items() if k not in PATH_KEYS}


def _rows(run: Run) -> tuple[Any, ...]:
    data, files = run.config.data, run.folder.record["data"]
    files = files[: len(files) - (not isinstance(run.config.training.init, str))]
    return [file["sha256"] for file in files] or run.path, data.sheet, data.key


def _agreement(a: Run, b: Run) -> float | None:
    """The adjusted Rand index of the rows' superclasses."""
    from sklearn.metrics import adjusted_rand_score

    ours, theirs = _row_superclasses(a), _row_superclasses(b)
    if len(ours) != len(theirs):
        return None
    both = (ours > 0) & (theirs > 0)
    return round(float(adjusted_rand_score(ours[both], theirs[both])), 10)


def _row_superclasses(run: Run) -> np.ndarray:
    blocks = assignments.read_assignments(assignments.stored_assignments(run.path))
    return np.concatenate(
        [assignments.numbers_in(b["superclass"]).astype(np.int32) for b in blocks]
    )

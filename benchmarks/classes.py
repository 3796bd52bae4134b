"""Default predictions of classes are scored beside gradient boosting and logistic regression.

    python benchmarks/classes.py FOLDER [tables] [speed]

FOLDER holds `classes/` and `weak/`: CSV files with known classes under `group`. Each quarter of a
table is held out in turn. The method was chosen on every other table, in the order of their names.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import somcli
from harness import markdown_table, progress

QUICK = {"output.figures": False, "output.report": False, "superclass": False}
PEERS = {
    "Gradient boosting": HistGradientBoostingClassifier(early_stopping=False),
    "Logistic regression": make_pipeline(
        SimpleImputer(), StandardScaler(), LogisticRegression(max_iter=1000)
    ),
}
FOLDS = 4


def predictions(table: pd.DataFrame, held: np.ndarray) -> Iterator[tuple[str, float, float]]:
    """Yield each method's share of right classes among the held-out rows, and mean confidence."""
    truth = table["group"].to_numpy(str)
    with tempfile.TemporaryDirectory() as out:
        run = somcli.train(table[~held], QUICK | {"data.label": "group"}, out=out)
        placed = run.map(table[held])
    yield (
        "som",
        (placed["predicted"] == truth[held]).sum() / held.sum(),
        placed["confidence"].mean(),
    )
    rows = pd.get_dummies(table.drop(columns="group")).to_numpy(float)
    for name, peer in PEERS.items():
        probabilities = peer.fit(rows[~held], truth[~held]).predict_proba(rows[held])
        right = peer.classes_[probabilities.argmax(axis=1)] == truth[held]
        yield name, right.mean(), probabilities.max(axis=1).mean()


def tables(folder: Path) -> None:
    paths, found = [*folder.glob("classes/*.csv*"), *folder.glob("weak/*.csv*")], []
    for at, path in enumerate(sorted(paths, key=lambda path: path.name)):
        table = pd.read_csv(path).dropna(subset="group")
        table["group"] = "class " + table["group"].astype(str).str.strip()
        quarters = np.random.default_rng(0).permutation(len(table)) % FOLDS
        scores = [score for fold in range(FOLDS) for score in predictions(table, quarters == fold)]
        means = pd.DataFrame(scores, columns=["method", "right", "sure"]).groupby("method").mean()
        progress(f"{path.name}: {means.to_numpy().round(3).tolist()}")
        gap = (means["sure"] - means["right"]).abs()
        found.append(means.assign(gap=gap, unseen=means["right"] if at % 2 else np.nan))
    means = pd.concat(found).groupby("method").mean()
    lines = (
        [m.Index, f"{m.right:.1%}", f"{m.unseen:.1%}", f"{m.gap:.3f}"] for m in means.itertuples()
    )
    print(markdown_table(["", "Right", "On the other half", "Gap to confidence"], lines))


def speed(_: Path) -> None:
    """Time a whole default run on 1,000,000 × 32, without and with a label of ten classes."""
    random = np.random.default_rng(0)
    labels = random.integers(10, size=1_000_000)
    rows = random.normal(size=(10, 32))[labels] + random.normal(size=(len(labels), 32)) * 2
    table, seconds = pd.DataFrame(rows.astype(np.float32)).add_prefix("x"), []
    labelled = table.assign(group=labels), {"data.label": "group"}
    for data, settings in [
        (labelled[0][:5000], labelled[1]),
        (table, {}),
        labelled,
    ]:  # One warms up.
        with tempfile.TemporaryDirectory() as out:
            start = time.perf_counter()
            somcli.train(data, settings, out=out)
            seconds.append(time.perf_counter() - start)
    print(f"A label takes {seconds[2] / seconds[1]:.2f} times as long as {seconds[1]:.1f} s.")


if __name__ == "__main__":
    for part in (tables, speed):
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            part(Path(sys.argv[1]))

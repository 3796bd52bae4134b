"""Default outlier scores are set beside an isolation forest and the nearest neighbours.

    python benchmarks/anomalies.py FOLDER

FOLDER holds tables of Rayana's ODDS collection, as NAME.mat with the rows `X`, and `y` = 1 for
the anomalies. Each method sees all of `X`. The score's mass was chosen on every other table.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from scipy.io import loadmat
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

import somcli

SETTINGS = {
    "data.missing": [],
    "superclass": False,
    "output.figures": False,
    "output.report": False,
}


def roc_aucs(path: Path) -> dict[str, float]:
    table = loadmat(path)
    rows = table["X"].astype(float)
    with tempfile.TemporaryDirectory() as folder:
        placed = somcli.train(rows, SETTINGS, out=folder).map(rows)
    scores = {
        "outlier_score": placed["outlier_score"],
        "distance": placed["distance"],
        "isolation forest": -IsolationForest(random_state=0).fit(rows).score_samples(rows),
        "5th neighbour": NearestNeighbors().fit(scale(rows)).kneighbors()[0][:, -1],
    }
    return {name: roc_auc_score(table["y"].ravel(), score) for name, score in scores.items()}


if __name__ == "__main__":
    paths = sorted(Path(sys.argv[1]).glob("*.mat"))
    found = pd.DataFrame({path.stem: roc_aucs(path) for path in paths}).T
    means = {"chosen on": found[::2].mean(), "others": found[1::2].mean(), "all": found.mean()}
    print(pd.concat([found, pd.DataFrame(means).T]).round(3))

"""Using `som` as a user does, from the test's own folder."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import yaml
from typer.main import get_command
from typer.testing import CliRunner

from somcli.cli import app

COMMANDS = list(get_command(app).commands)
ROOT = Path(__file__).parents[1]
IRIS, USARRESTS = ROOT / "data/iris.csv", ROOT / "data/usarrests.csv"
RESULTS = (
    "model.npz",
    "weights.csv",
    "units.csv",
    "assignments.csv",
    "history.csv",
    "metrics.json",
)
QUICK = {
    "grid.rows": 4,
    "grid.cols": 3,
    "training.algorithm": "batch",
    "training.epochs": 5,
    "superclass": False,
    "output.figures": False,
    "output.report": False,
}
ONLINE = {"training.algorithm": "online"}


def som(*arguments, status=0, stdin=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def som_json(*arguments):
    return json.loads(som(*arguments, "--json").stdout)


def refusal(*arguments):
    """The message of a command that must end with status 2 and print no result."""
    result = som(*arguments, status=2)
    assert result.stdout == ""
    return result.stderr


def start(*arguments, env=None, **options):
    """`som` as a process of its own."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    command = [sys.executable, "-m", "somcli", *map(str, arguments)]
    return subprocess.Popen(command, env=os.environ | (env or {}), **pipes)


def write_config(data, settings=None, name="map"):
    """A quick config for `data`, changed by dotted `settings`."""
    tree = {}
    path = [str(each) for each in data] if isinstance(data, list) else str(data)
    for key, value in ({"data.path": path} | QUICK | (settings or {})).items():
        *sections, last = key.split(".", 1 if key.startswith("sweep.") else -1)
        node = tree
        for section in sections:
            node[section] = node.get(section) or {}
            node = node[section]
        node[last] = value
    (config := Path(f"{name}.yaml")).write_text(yaml.safe_dump(tree, sort_keys=False))
    return config


def train(data, settings=None, *arguments):
    return Path(som_json("train", write_config(data, settings), *arguments)["run"])


def train_from(rows, weights, settings=None):
    """A run on unscaled rows, given as CSV text, that starts at `weights` on a grid of one row."""
    Path("start.csv").write_text(weights)
    Path("rows.csv").write_text(rows)
    given = {
        "data.scale": "none",
        "grid.rows": 1,
        "grid.cols": weights.strip().count("\n"),
        "training.init.path": "start.csv",
        "training.epochs": 0,
    }
    return train("rows.csv", given | (settings or {}))


def write_csv(path, columns):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        rows = zip(*columns.values(), strict=True)
        writer.writerows(["" if cell != cell else cell for cell in row] for row in rows)
    return Path(path)


def table(source):
    """The columns of a CSV file or text, as lists of text."""
    text = source.read_text(encoding="utf-8") if isinstance(source, Path) else source
    header, *rows = csv.reader(io.StringIO(text))
    return {name: [row[at] for row in rows] for at, name in enumerate(header)}


def weights_of(run):
    return np.array(list(table(run / "weights.csv").values()), float).T


def read_json(run, name="metrics.json"):
    return json.loads((run / name).read_text())


def results(run):
    return {name: (run / name).read_bytes() for name in RESULTS}


def blobs(n_rows, n_features=3, n_blobs=3, seed=0):
    """Rows around far centres, and the centre of each."""
    random = np.random.default_rng(seed)
    which = np.arange(n_rows) % n_blobs
    centres = 20 * np.eye(n_blobs, n_features)
    return centres[which] + random.normal(size=(n_rows, n_features)), which


def save(name, array):
    np.save(name, array)
    return Path(name)

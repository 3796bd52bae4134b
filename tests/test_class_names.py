"""A class's name tells a reader which class it is."""

import ast
from collections import defaultdict
from pathlib import Path

import somcli


def test_no_two_classes_share_a_name():
    package, homes = Path(somcli.__file__).parent, defaultdict(list)
    for path in package.rglob("*.py"):
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(path.relative_to(package).as_posix())

    assert homes["Run"] == ["runs/run.py"]
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}

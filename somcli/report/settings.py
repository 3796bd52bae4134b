"""The run's config as the page shows it, with no trace of the computer that it ran on."""

from pathlib import PureWindowsPath
from typing import Any

import yaml

from somcli.config import plain_yaml
from somcli.config.loading import with_paths
from somcli.report import limits

_MOST_ENTRIES = 100


def shown_config(text: str, left_out: list[str]) -> str:
    """Files keep only their names, and the settings that cannot change a result are dropped."""
    # libyaml's loader, since a config may name 100,000 columns.
    tree = yaml.load(text, yaml.CSafeLoader)
    tree.pop("compute", None)
    tree.get("output", {}).pop("dir", None)
    short = _shortened(tree)
    shown = plain_yaml.dump(with_paths(short, lambda path: PureWindowsPath(path).name))
    if short != tree or len(shown) > limits.CONFIG_LENGTH:
        left_out.append("The end of the config's long lists. All of it is in config.yaml.")
    return limits.clipped(shown, limits.CONFIG_LENGTH)


def _shortened(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _shortened(node[key]) for key in list(node)[:_MOST_ENTRIES]}
    if isinstance(node, list):
        more = [f"… {len(node) - _MOST_ENTRIES} more"] if len(node) > _MOST_ENTRIES else []
        return [*map(_shortened, node[:_MOST_ENTRIES]), *more]
    return node

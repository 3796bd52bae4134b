"""A sweep's plan expands `sweep:` into configs, and checks all before any is trained."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Self

from somcli.config.loading import (
    config_text,
    flattened,
    overrides_name,
    with_data,
    with_overrides,
)
from somcli.config.schema import Config
from somcli.config.validation import validate
from somcli.errors import InputError
from somcli.runs.stored import read_settings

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
                f"{overrides_name()} {clashes[0]} clashes with a section under sweep: in {path}; "
                "keep one"
            )
        configs = [_with_validation(_config(path, tree, values)) for values in combinations]
        return cls(path, tree, combinations, configs)

    @property
    def seed_keys(self) -> tuple[str, ...]:
        """Runs that differ only in these keys are averaged.

        With a test share, one split's validation rows are another's test rows, so runs with
        different split seeds then stay apart.
        """
        holds_out = any(isinstance(c.data.test, float) and c.data.test for c in self.configs)
        return ("seed",) if holds_out else ("seed", "data.split_seed")

    def config_for(self, values: Mapping[str, Any]) -> Config:
        """Return the config with these swept values, without the sweep's validation share."""
        return _config(self.path, self.tree, values)

    def digest(self, folder: Path) -> str:
        """Return a hash of the planned runs that does not depend on the working directory."""
        texts = (
            config_text(c.model_copy(update={"compute": type(c.compute)()}), folder)
            for c in self.configs
        )
        return hashlib.sha256("".join(texts).encode()).hexdigest()


def _config(path: Path, tree: dict[str, Any], values: Mapping[str, Any]) -> Config:
    shown = ", ".join(f"{key}={value}" for key, value in values.items())
    place = f"{path}, sweep with {shown}"
    return with_data(validate(with_overrides(tree, values), place), place)


def _with_validation(config: Config) -> Config:
    if config.data.validation == 0:
        raise InputError("a sweep chooses on validation rows; set data.validation above 0")
    share = config.data.validation or DEFAULT_VALIDATION
    return config.model_copy(update={"data": config.data.model_copy(update={"validation": share})})

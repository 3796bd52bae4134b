"""This package trains self-organizing maps from a YAML config, a data frame or an array.

>>> run = somcli.train("configs/iris.yaml")
>>> run.map("data/iris.csv")
"""

from importlib import import_module
from typing import TYPE_CHECKING

from somcli.errors import InputError, RunError, SomError
from somcli.listener import Listener
from somcli.version import __version__

if TYPE_CHECKING:
    from somcli.api import Config, Usage, dry_run, figure_kinds, load_config, resume, train
    from somcli.estimator import SelfOrganizingMap
    from somcli.experiments.compare import Comparison, compare
    from somcli.experiments.sweep import Sweep, sweep
    from somcli.runs.run import Run
    from somcli.starter import init, schema

__all__ = [
    "Comparison",
    "Config",
    "InputError",
    "Listener",
    "Run",
    "RunError",
    "SelfOrganizingMap",
    "SomError",
    "Sweep",
    "Usage",
    "__version__",
    "compare",
    "dry_run",
    "figure_kinds",
    "init",
    "load_config",
    "resume",
    "schema",
    "sweep",
    "train",
]
_MODULES = {"SelfOrganizingMap": "estimator", "init": "starter", "schema": "starter"}
_MODULES |= {"Run": "runs.run"}
_MODULES |= dict.fromkeys(("Comparison", "compare"), "experiments.compare")
_MODULES |= dict.fromkeys(("Sweep", "sweep"), "experiments.sweep")


def __getattr__(name: str) -> object:
    """Import a public name on first use, so that `som --help` loads no numerical library."""
    if name not in __all__:
        raise AttributeError(f"module 'somcli' has no attribute {name!r}")
    return getattr(import_module(f"somcli.{_MODULES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__

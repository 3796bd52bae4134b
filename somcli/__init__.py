"""Self-organizing maps from a YAML config, a data frame or an array.

>>> run = somcli.train("configs/iris.yaml")
>>> run.map("data/iris.csv")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from somcli.errors import InputError, RunError, SomError
from somcli.listener import Listener
from somcli.version import __version__

if TYPE_CHECKING:
    from somcli.api import train
    from somcli.estimator import SelfOrganizingMap
    from somcli.runs.run import Run

__all__ = [
    "InputError",
    "Listener",
    "Run",
    "RunError",
    "SelfOrganizingMap",
    "SomError",
    "__version__",
    "train",
]

_MODULES = {"train": "api", "Run": "runs.run", "SelfOrganizingMap": "estimator"}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `som --help` loads no numerical library."""
    if name not in _MODULES:
        raise AttributeError(f"module 'somcli' has no attribute {name!r}")
    return getattr(import_module(f"somcli.{_MODULES[name]}"), name)

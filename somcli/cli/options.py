"""Commands declare their arguments and options with these, and several share the constants."""

from pathlib import Path
from typing import Any

import typer


def argument(metavar: str, help: str | None = None) -> Any:
    return typer.Argument(metavar=metavar, help=help)


def optional(metavar: str, help: str | None = None) -> Any:
    """Declare an argument that may be left out."""
    return typer.Argument(None, metavar=metavar, help=help)


def option(metavar: str, help: str, *names: str, default: Any = None, **limits: Any) -> Any:
    """Declare an option that takes a value. Without `names`, it is named after its parameter."""
    return typer.Option(default, *names, metavar=metavar, help=help, **limits)


def flag(name: str, help: str) -> Any:
    return typer.Option(False, name, help=help)


RUN_HELP = "A run folder, or outputs/NAME for its newest run."
RUN = argument("RUN", RUN_HELP)
SET = option("KEY=VALUE", "A dotted config key and a YAML value.", "--set")
THREADS = option("N", "Threads to use. Default: every core.", min=1, max=1024)
SCHEDULER = option("ADDRESS", "Run on Dask: `local`, or a scheduler's address.")
LABEL_PATH = option("FILE", "A second file that holds DATA's labels.")
JSON = flag("--json", "Print JSON, one document a line.")
QUIET = typer.Option(False, "--quiet", "-q", help="Show no progress.")


def settings_from(
    overrides: list[str] | None, scheduler: str | None = None, label_path: Path | None = None
) -> dict[str, Any]:
    """Return the `--set` values, together with the options that each stand for one key."""
    from somcli.config.loading import parse_overrides

    shortcuts = {"compute.scheduler": scheduler, "data.label_path": label_path}
    given = {key: str(value) for key, value in shortcuts.items() if value is not None}
    return parse_overrides(overrides or []) | given

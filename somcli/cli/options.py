"""Several commands share these arguments and options."""

from pathlib import Path
from typing import Annotated, Any

import typer

CHECK_FAILED = 1

RUN = typer.Argument(metavar="RUN", help="A run folder, or outputs/NAME for its newest run.")
RunPath = Annotated[Path, RUN]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A dotted config key and a YAML value."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one document a line.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")]
Threads = Annotated[
    int | None,
    typer.Option(min=1, max=1024, metavar="N", help="Threads to use. Default: every core."),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on Dask: `local`, or a scheduler's address."),
]
LabelPath = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A second file that holds DATA's labels.")
]


def settings_from(overrides: list[str] | None, **shortcuts: Any) -> dict[str, Any]:
    """Return the `--set` values, together with the options that each stand for one key."""
    from somcli.config.loading import parse_overrides

    keys = {"scheduler": "compute.scheduler", "label_path": "data.label_path"}
    given = {keys[name]: str(value) for name, value in shortcuts.items() if value is not None}
    return parse_overrides(overrides or []) | given

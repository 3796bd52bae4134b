"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

CHECK_FAILED = 1

RunPath = Annotated[
    Path, typer.Argument(metavar="RUN", help="A run folder, or outputs/NAME for its newest run.")
]
Assignments = Annotated[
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


def settings_from(assignments: list[str] | None, **shortcuts: Any) -> dict[str, Any]:
    """`--set` values, with the options that stand for one key each."""
    from somcli.config.loading import parse_overrides

    keys = {"scheduler": "compute.scheduler", "label_path": "data.label_path"}
    given = {keys[name]: str(value) for name, value in shortcuts.items() if value is not None}
    return parse_overrides(assignments or []) | given

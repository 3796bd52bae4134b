"""`som superclass`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from somcli.cli import options
from somcli.cli.terminal import TerminalListener, say, say_json, say_table
from somcli.errors import InputError

if TYPE_CHECKING:
    from somcli.analysis.superclass_result import ScreeRow
    from somcli.view import MapView

_MOST_MEANS = 12


def superclass(
    run: options.RunPath,
    k: Annotated[
        str | None, typer.Option("--k", metavar="N|auto", help="How many superclasses.")
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="M", help="ward, complete, average, single, pam, kmeans or contiguous."
        ),
    ] = None,
    distance: Annotated[
        str | None, typer.Option(metavar="D", help="euclidean, manhattan or braycurtis.")
    ] = None,
    max_k: Annotated[
        int | None, typer.Option(metavar="N", help="The largest k to score, up to 100.")
    ] = None,
    compare: Annotated[
        str | None,
        typer.Option(metavar="M[:D],...", help="Only draw these methods' curves together."),
    ] = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Cluster the units, and make that the run's superclasses.

    Whatever is not given stays as it was last asked for. The weights never change.

    \b
    Examples:
      som superclass outputs/iris --k 3
      som superclass outputs/iris --method pam --k auto
      som superclass outputs/iris --compare kmeans,complete:braycurtis
    """
    from somcli import Run

    opened = Run.open(run, listener=(listener := TerminalListener(quiet)))
    if compare is not None:
        if k or method or distance:
            raise InputError(
                "--compare changes nothing, so it takes no --k, --method or --distance"
            )
        curves, figure = opened.compare_methods(compare.split(","), max_k=max_k)
        if as_json:
            scree = {name: list(map(asdict, curve)) for name, curve in curves.items()}
            say_json({"scree": scree, "figure": str(figure)})
            return
        for name, curve in curves.items():
            say(name)
            _say_scree(curve)
        say(str(figure))
        return
    found = opened.superclass(k=k, method=method, distance=distance, max_k=max_k)
    for note in found.notes:
        listener.note(note)
    if as_json:
        labels, rows = found.labels.tolist(), list(map(asdict, found.scree))
        say_json({"method": found.method, "k": found.k, "labels": labels, "scree": rows})
        return
    say(f"{found.k} superclasses by {found.method} ({found.distance}). {found.reason}\n")
    _say_scree(found.scree)
    _say_profiles(opened.view)


def _say_scree(scree: Sequence["ScreeRow"]) -> None:
    say_table(list(asdict(scree[0])), (list(asdict(row).values()) for row in scree))
    say()


def _say_profiles(view: "MapView") -> None:
    from somcli.pipeline.superclasses import standouts_text

    found = view.profiles
    for profile in found:
        say(f"Superclass {profile.superclass}: {profile.rows:,} rows on {profile.units:,} units")
        for title, text in (
            ("stands out", standouts_text(profile)),
            ("labels", view.label_mix(profile, 5)),
        ):
            if text:
                say(f"  {title + ':':<12}{text}")
    names = view.columns.names
    shown = list(range(len(names)))
    if len(names) > _MOST_MEANS:
        shown = sorted(
            {at for profile in found for at in (each.column for each in profile.standouts)}
        )[:_MOST_MEANS]
    say(
        "\nMeans"
        + " of features that stand out; superclasses.csv has all" * (len(shown) < len(names))
    )
    say_table(
        ["superclass", *(names[at] for at in shown)],
        ([profile.superclass, *profile.means[shown].tolist()] for profile in found),
    )

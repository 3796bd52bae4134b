"""`som superclass`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from somcli.cli import options
from somcli.cli.terminal import TerminalListener, say, say_json, say_table
from somcli.errors import InputError

if TYPE_CHECKING:
    from somcli.superclasses.result import ScreeRow
    from somcli.view import MapView

_MOST_MEANS = 12
_LEAST_SCREE = 10


def superclass(
    run: options.RunPath,
    k: Annotated[
        str | None, typer.Option("--k", metavar="N|auto", help="How many superclasses.")
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="M", help="auto, ward, complete, average, single, pam, kmeans or contiguous."
        ),
    ] = None,
    distance: Annotated[
        str | None, typer.Option(metavar="D", help="euclidean, manhattan or braycurtis.")
    ] = None,
    max_k: Annotated[
        int | None, typer.Option(metavar="N", help="The largest k to score, up to 100.")
    ] = None,
    names: Annotated[
        list[str] | None,
        typer.Option("--name", metavar="N=NAME", help="Name a superclass. May be repeated."),
    ] = None,
    merges: Annotated[
        list[str] | None,
        typer.Option("--merge", metavar="N,M", help="Unite superclasses. May be repeated."),
    ] = None,
    compare: Annotated[
        str | None,
        typer.Option(metavar="M[:D],...", help="Only draw these methods' curves together."),
    ] = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Find the run's superclasses anew, or name and merge them.

    Whatever is not given stays as it was last asked for. The weights never change. --name and
    --merge take today's numbers, and a merge then renumbers.

    \b
    Examples:
      som superclass outputs/iris --k 3
      som superclass outputs/iris --method pam --k auto
      som superclass outputs/iris --name 1=Setosa --merge 2,3
      som superclass outputs/iris --compare kmeans,complete:braycurtis
    """
    from somcli import Run
    from somcli.pipeline.superclass_tables import summary_lines

    opened = Run.open(run, listener=(listener := TerminalListener(quiet)))
    if compare is not None:
        if k or method or distance or names or merges:
            raise InputError(
                "--compare changes nothing, so it takes no --k, --method, --distance, --name or "
                "--merge"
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
    found = opened.superclass(
        k=k,
        method=method,
        distance=distance,
        max_k=max_k,
        names=dict(map(_name, names or ())),
        merge=list(map(_merge, merges or ())),
    )
    for note in found.notes:
        listener.note(note)
    if as_json:
        shown = {name: getattr(found, name) for name in ("method", "k", "runner_up", "verdict")}
        rows, stability = list(map(asdict, found.scree)), found.stability
        shown |= {"labels": found.labels.tolist(), "scree": rows, "names": found.names}
        say_json(shown | {"stability": None if stability is None else stability.tolist()})
        return
    say("\n".join(summary_lines(opened.view)) + "\n")
    if not (names or merges):
        _say_scree(found.scree[: max(_LEAST_SCREE, found.k + 2, found.runner_up or 0, max_k or 0)])
    _say_profiles(opened.view)


def _name(text: str) -> tuple[int, str]:
    number, equals, name = text.partition("=")
    if not (equals and number.strip().isdecimal()):
        raise InputError(f"--name takes a number and a name, such as 1=Savers, but got {text!r}")
    return int(number), name


def _merge(text: str) -> list[int]:
    if not all(number.strip().isdecimal() for number in text.split(",")):
        raise InputError(f"--merge takes superclasses' numbers, such as 2,3, but got {text!r}")
    return [int(number) for number in text.split(",")]


def _say_scree(scree: Sequence["ScreeRow"]) -> None:
    say_table(list(asdict(scree[0])), (list(asdict(row).values()) for row in scree))
    say()


def _say_profiles(view: "MapView") -> None:
    from somcli.pipeline.superclass_tables import standouts_text

    found, superclasses = view.profiles, view.superclasses
    assert superclasses
    for profile in found:
        facts = f"{profile.rows:,} rows on {profile.units:,} units"
        if superclasses.stability is not None and superclasses.k > 1:
            facts += f", stability {superclasses.stability[profile.superclass - 1]:.2f}"
        say(f"Superclass {superclasses.title(profile.superclass)}: {facts}")
        for title, text in (
            ("stands out", standouts_text(profile)),
            ("labels", view.label_mix(profile, 5)),
        ):
            if text:
                say(f"  {title + ':':<12}{text}")
    stats = view.profiled.stats
    shown = list(range(len(stats.names)))
    if len(shown) > _MOST_MEANS:
        shown = sorted({each.column for profile in found for each in profile.standouts})
        shown = shown[:_MOST_MEANS]
    some = len(shown) < len(stats.names)
    say("\nMeans of what stands out; superclasses.csv has all" if some else "\nMeans")
    say_table(
        ["superclass", *(stats.names[at] for at in shown)],
        ([profile.superclass, *profile.means[shown].tolist()] for profile in found),
    )

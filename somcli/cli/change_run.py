"""`som superclass` and `som plot` change a finished run."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import somcli
from somcli.cli import options, printouts
from somcli.cli.terminal import TerminalListener, say, say_json, say_table
from somcli.errors import InputError

_FEWEST_SCREE_ROWS = 10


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
    splits: Annotated[
        list[int] | None,
        typer.Option("--split", metavar="N", help="Divide a superclass in two. May be repeated."),
    ] = None,
    follow: Annotated[
        Path | None,
        typer.Option(metavar="OLD", help="Take the numbers and names of an earlier run's groups."),
    ] = None,
    compare: Annotated[
        str | None,
        typer.Option(metavar="M[:D],...", help="Only draw these methods' curves together."),
    ] = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Find a run's groups (superclasses) anew, or split, name and merge them.

    Whatever is not given stays as it was last asked for. The weights never change. --name and
    --merge take the current numbers, and a merge then renumbers the superclasses, unless the run
    follows another.

    \b
    Examples:
      som superclass outputs/iris --k 3
      som superclass outputs/iris --split 2
      som superclass outputs/iris/002 --follow outputs/iris/001
      som superclass outputs/iris --method pam --k auto
      som superclass outputs/iris --name 1=Setosa --merge 2,3
      som superclass outputs/iris --compare kmeans,complete:braycurtis
    """
    opened = somcli.Run.open(run, listener=(listener := TerminalListener(quiet)))
    if compare is not None:
        if k or method or distance or names or merges or splits or follow:
            raise InputError(
                "--compare changes nothing, so it takes no --k, --method, --distance, --name, "
                "--merge, --split or --follow"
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
        names=dict(map(_parse_name, names or ())),
        merge=list(map(_parse_merge, merges or ())),
        split=splits,
        follow=follow,
    )
    for note in found.notes:
        listener.note(note)
    if as_json:
        shown = {name: getattr(found, name) for name in ("method", "k", "runner_up")}
        view = opened.view
        shown |= {"verdict": view.verdict, "repeats": view.repeats}
        shown["titles"] = [profile.title for profile in view.profiles]
        rows, stability = list(map(asdict, found.scree)), found.stability
        shown |= {"labels": found.labels.tolist(), "scree": rows, "names": found.names}
        shown["stability"] = None if stability is None else stability.tolist()
        say_json(
            shown
            | {"suggested": found.suggested, "numbers": found.numbers, "changes": found.changes}
        )
        return
    printouts.say_answer(opened)
    if not (names or merges or splits or follow):
        say(f"\nEach k by the {found.method} method. {found.reason}")
        _say_scree(
            found.scree[: max(_FEWEST_SCREE_ROWS, found.k + 2, found.runner_up or 0, max_k or 0)]
        )


def _parse_name(text: str) -> tuple[int, str]:
    number, equals, name = text.partition("=")
    if not (equals and number.strip().isdecimal()):
        raise InputError(f"--name takes a number and a name, such as 1=Savers, but got {text!r}")
    return int(number), name


def _parse_merge(text: str) -> list[int]:
    if not all(number.strip().isdecimal() for number in text.split(",")):
        raise InputError(f"--merge takes superclasses' numbers, such as 2,3, but got {text!r}")
    return [int(number) for number in text.split(",")]


def _say_scree(scree: Sequence[Any]) -> None:
    say_table(list(asdict(scree[0])), (list(asdict(row).values()) for row in scree))
    say()


def plot(
    run: Annotated[Path | None, options.RUN] = None,
    kinds: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KIND]...", help="Kinds, or `all`. Default: those the run has."),
    ] = None,
    suffix: Annotated[str, typer.Option("--format", metavar="png|svg|pdf")] = "png",
    features: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="The columns to show, in kinds that show columns."),
    ] = None,
    groups: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="The groups to show, in `groups` and `paths`."),
    ] = None,
    borders: Annotated[bool, typer.Option(help="Show the superclasses on maps.")] = True,
    between: Annotated[
        bool, typer.Option("--between", help="In `umatrix`, add the cells between units.")
    ] = False,
    shared_axis: Annotated[
        bool | None,
        typer.Option(help="In `lines`, use one axis. Default: if the columns are in one unit."),
    ] = None,
    variable: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="In `images`, one field, or a described one's composite."
        ),
    ] = None,
    title: Annotated[str | None, typer.Option(help="In place of the figure's own.")] = None,
    bare: Annotated[
        bool, typer.Option("--bare", help="Leave out the title, subtitle and caption.")
    ] = False,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="In inches. Default: what the figure needs.")
    ] = None,
    dpi: Annotated[int | None, typer.Option(help="Pixels per inch. Default: 150.")] = None,
    colormap: Annotated[
        str | None, typer.Option(metavar="NAME", help="One of Matplotlib's, for colour scales.")
    ] = None,
    ends: Annotated[
        str | None, typer.Option("--range", metavar="LOW,HIGH", help="The ends of colour scales.")
    ] = None,
    list_kinds: Annotated[bool, typer.Option("--list", help="Name the kinds, and exit.")] = False,
    quiet: options.Quiet = False,
) -> None:
    """Draw a run's figures, and renew its report.

    \b
    Examples:
      som plot --list
      som plot outputs/iris all
      som plot outputs/iris components --features Petal.Length,Petal.Width --format svg
      som plot outputs/iris umatrix --bare --size 4x3 --dpi 300
    """
    if list_kinds:
        say_table(["kind", "shows"], somcli.figure_kinds().items(), text_columns=2)
        return
    if run is None:
        raise InputError("give a run, as in: som plot outputs/iris; --list names the kinds")
    opened = somcli.Run.open(run, listener=TerminalListener(quiet))
    if features or groups:
        view = opened.view
        stats = view.profiled.stats
        features = _split_names(features, {*stats.names, *stats.variables})
        groups = _split_names(groups, view.groups.names if view.groups else ())
    written = opened.plot(
        kinds or [],
        format=suffix,
        features=features,
        groups=groups,
        borders=borders,
        between=between,
        shared_axis=shared_axis,
        variable=variable,
        title=title,
        bare=bare,
        size=size,
        dpi=dpi,
        colormap=colormap,
        range=ends,
    )
    for path in written:
        say(str(path))


def _split_names(texts: list[str] | None, known: Collection[str]) -> list[str]:
    """Split option values at commas, except for a value that is itself a known name."""
    return [name for text in texts or [] for name in ([text] if text in known else text.split(","))]

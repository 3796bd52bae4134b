"""`som superclass` and `som plot` change a finished run."""

from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path

import typer

import somcli
from somcli.cli.options import JSON, QUIET, RUN, RUN_HELP, flag, option, optional
from somcli.cli.summary import say_answer
from somcli.cli.terminal import TerminalListener, say, say_json, say_records, say_table
from somcli.errors import InputError

_FEWEST_SCREE_ROWS = 10
_METHODS = "auto, ward, complete, average, single, pam, kmeans or contiguous."


def superclass(
    run: Path = RUN,
    k: str | None = option("N|auto", "How many superclasses.", "--k"),
    method: str | None = option("M", _METHODS),
    distance: str | None = option("D", "euclidean, manhattan or braycurtis."),
    max_k: int | None = option("N", "The largest k to score, up to 100."),
    name: list[str] | None = option("N=NAME", "Name a superclass. May be repeated."),
    merge: list[str] | None = option("N,M", "Unite superclasses. May be repeated."),
    split: list[int] | None = option("N", "Divide a superclass in two. May be repeated."),
    follow: Path | None = option("OLD", "Take the numbers and names of an earlier run's groups."),
    compare: str | None = option("M[:D],...", "Only draw these methods' curves together."),
    as_json: bool = JSON,
    quiet: bool = QUIET,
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
    opened = somcli.Run.open(run, listener=TerminalListener(quiet))
    edits = name or merge or split or follow
    if compare is not None:
        if k or method or distance or edits:
            raise InputError(
                "--compare changes nothing, so it takes no --k, --method, --distance, --name, "
                "--merge, --split or --follow"
            )
        return _compare_methods(opened, compare.split(","), max_k, as_json)
    found = opened.superclass(
        k=k,
        method=method,
        distance=distance,
        max_k=max_k,
        names=dict(map(_parse_name, name or ())),
        merge=list(map(_parse_merge, merge or ())),
        split=split,
        follow=follow,
    )
    for note in found.notes:
        opened.listener.note(note)
    if as_json:
        keys = "method", "k", "runner_up", "labels", "scree", "names", "stability", "suggested"
        shown = {key: getattr(found, key) for key in (*keys, "numbers", "changes")}
        view = opened.view
        titles = [profile.title for profile in view.profiles]
        return say_json(**shown, verdict=view.verdict, repeats=view.repeats, titles=titles)
    say_answer(opened)
    if not edits:
        say("", f"Each k by the {found.method} method. {found.reason}")
        last = max(_FEWEST_SCREE_ROWS, found.k + 2, found.runner_up or 0, max_k or 0)
        say_records([asdict(row) for row in found.scree[:last]])


def _compare_methods(
    run: "somcli.Run", methods: list[str], max_k: int | None, as_json: bool
) -> None:
    curves, figure = run.compare_methods(methods, max_k=max_k)
    if as_json:
        return say_json(scree=curves, figure=figure)
    say_records([{"method": name} | asdict(row) for name in curves for row in curves[name]])
    say("", str(figure))


def _parse_name(text: str) -> tuple[int, str]:
    number, equals, name = text.partition("=")
    if not (equals and number.strip().isdecimal()):
        raise InputError(f"--name takes a number and a name, such as 1=Savers, but got {text!r}")
    return int(number), name


def _parse_merge(text: str) -> list[int]:
    if not all(number.strip().isdecimal() for number in text.split(",")):
        raise InputError(f"--merge takes superclasses' numbers, such as 2,3, but got {text!r}")
    return [int(number) for number in text.split(",")]


def plot(
    context: typer.Context,
    run: Path | None = optional("RUN", RUN_HELP),
    kinds: list[str] | None = optional("[KIND]...", "Kinds, or `all`. Default: those the run has."),
    format: str = option("png|svg|pdf", "The type of file.", default="png"),
    features: list[str] | None = option("A,B", "The columns to show, in kinds that show columns."),
    groups: list[str] | None = option("A,B", "The groups to show, in `groups` and `paths`."),
    borders: bool = typer.Option(True, help="Show the superclasses on maps."),
    between: bool = flag("--between", "In `umatrix`, add the cells between units."),
    shared_axis: bool | None = typer.Option(
        None, help="In `lines`, use one axis. Default: if the columns are in one unit."
    ),
    variable: str | None = option("NAME", "In `images`, the field or the composite to show."),
    title: str | None = option("TEXT", "In place of the figure's own."),
    bare: bool = flag("--bare", "Leave out the title, subtitle and caption."),
    size: str | None = option("WxH", "In inches. Default: what the figure needs."),
    dpi: int | None = option("N", "Pixels per inch. Default: 150."),
    colormap: str | None = option("NAME", "One of Matplotlib's, for colour scales."),
    range: str | None = option("LOW,HIGH", "The ends of colour scales."),
    list_kinds: bool = flag("--list", "Name the kinds, and exit."),
    quiet: bool = QUIET,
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
        return say_table(["kind", "shows"], somcli.figure_kinds().items(), text_columns=2)
    if run is None:
        raise InputError("give a run, as in: som plot outputs/iris; --list names the kinds")
    opened = somcli.Run.open(run, listener=TerminalListener(quiet))
    # All other options go to `Run.plot` under their own names.
    own = "run", "kinds", "list_kinds", "quiet"
    options = {name: value for name, value in context.params.items() if name not in own}
    stats, known = opened.view.profiled.stats, opened.view.groups
    options["features"] = _split_names(features, {*stats.names, *stats.variables})
    options["groups"] = _split_names(groups, known.names if known else ())
    say(*map(str, opened.plot(kinds or [], **options)))


def _split_names(texts: list[str] | None, known: Collection[str]) -> list[str]:
    """Split option values at commas, except for a value that is itself a known name."""
    return [name for text in texts or [] for name in ([text] if text in known else text.split(","))]

"""Choose one decimal mark for all the files of a table, and for the new data of its map."""

from collections.abc import Sequence

from somcli.errors import InputError
from somcli.formats.numbers import DecimalMark, NumberFormat
from somcli.formats.source import Source


def _suits(proof: DecimalMark, own: NumberFormat) -> bool:
    """Tell whether another file's mark applies here. Only a firm one overrules the separator."""
    return proof.basis == "firm" or own.customary in (None, proof.mark)


def marks_to_follow(sources: Sequence[Source], trained: DecimalMark | None) -> dict[int, str]:
    """Return the sources, by index, that must be opened again, each with its `data.decimal`."""
    proven = {proof: source.name for source in sources if (proof := source.number_format.proof)}
    if trained and trained.basis == "guess" and (name := proven.get(DecimalMark(",", "firm"))):
        raise InputError(
            f"{name} has decimal commas and points between thousands, but in the training data a "
            "cell such as 10.038 was read as ten; train again with data.decimal set to ',' or, "
            "if ten is right, set it for this file only"
        )
    followed = {}
    for index, source in enumerate(sources):
        own = source.number_format
        if own.undecided is None:
            continue
        marks = {proof.mark: name for proof, name in proven.items() if _suits(proof, own)}
        if len(marks) > 1 and own.undecided:
            raise InputError(
                f"cells such as 1{own.undecided[0]}234 in {source.name} are ambiguous, as "
                f"{marks['.']} has decimal points and {marks[',']} has decimal commas; "
                "save the files alike"
            )
        if not marks and trained and _suits(trained, own):
            marks = {trained.mark: "the training data"}
        if len(marks) == 1 and ("," in marks or set(own.undecided) & set(own.doubtful)):
            (followed[index],) = marks
    return followed


def training_mark(sources: Sequence[Source]) -> DecimalMark:
    """Return the mark that a map keeps from its training files, by which to read new data."""
    formats = [source.number_format for source in sources]
    if proofs := [own.proof for own in formats if own.proof]:
        firm = DecimalMark(proofs[0].mark, "firm")
        return firm if firm in proofs else proofs[0]
    guessed = any(own.undecided and own.customary is None for own in formats)
    return DecimalMark(".", "guess" if guessed else "decimals")

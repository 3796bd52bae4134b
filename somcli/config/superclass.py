"""The `superclass` section."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from somcli.config.fields import WHOLE, Count, Flag, Section, Text, as_list

SuperclassMethod = Literal[
    "auto", "ward", "complete", "average", "single", "pam", "kmeans", "contiguous"
]
SuperclassDistance = Literal["euclidean", "manhattan", "braycurtis"]
EUCLIDEAN_ONLY_METHODS = ("auto", "ward", "kmeans", "contiguous")
LONGEST_NAME = 100


def _as_name(text: str) -> str:
    name = text.strip()
    if not 0 < len(name) <= LONGEST_NAME or len(name.splitlines()) > 1:
        raise ValueError(f"a name is one line of 1 to {LONGEST_NAME} characters")
    return name


def _as_lists(value: Any) -> Any:
    """Take `merge: [2, 3]` as one merge."""
    value = as_list(value)
    return [value] if any(not isinstance(each, list | tuple) for each in value) else value


class Superclass(Section, frozen=True):
    """How units are grouped after training."""

    method: SuperclassMethod = "auto"
    """auto follows the links between neighbouring rows; the others cluster the weights."""
    k: Count | Literal["auto"] = "auto"
    """The number of superclasses, before any are merged."""
    distance: SuperclassDistance = "euclidean"
    """The distance between units; braycurtis is taken in original units."""
    max_k: Annotated[int, Field(strict=True, ge=1, le=100), WHOLE] | None = None
    """The largest k in the scree table, and for k: auto. Default: 50 for method auto, else 10."""
    fill_empty: Flag = False
    """Whether a named method takes each empty unit as a copy of the nearest unit with rows."""
    merge: Annotated[
        tuple[tuple[Count, ...], ...], BeforeValidator(_as_lists, list[list[Count]] | list[Count])
    ] = ()
    """Sets of superclasses that each become one, such as [[2, 3]]. The rest are renumbered."""
    names: dict[Count, Annotated[Text, AfterValidator(_as_name)]] = Field(default={})
    """What to call superclasses, by their numbers after any merge."""
    given_to: Text | None = None
    """A fingerprint of the groups that were named or merged. No other groups get those."""

    @property
    def largest_k(self) -> int:
        return self.max_k or (50 if self.method == "auto" else 10)

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if value}

    @model_validator(mode="after")
    def _allowed(self) -> Self:
        if self.distance != "euclidean" and self.method in EUCLIDEAN_ONLY_METHODS:
            raise ValueError(
                f"method {self.method} is defined for the euclidean distance only; "
                f"with {self.distance} use complete, average, single or pam"
            )
        if self.fill_empty and self.method == "auto":
            raise ValueError("method auto gives empty units no say, so remove fill_empty")
        if self.given_to:  # Stored names that do not fit k are dropped later, not refused.
            return self
        if self.k != "auto":
            check_merges(self.merge, self.k)
            check_names(self.names, self.k - sum(len(each) - 1 for each in self.merge))
        elif self.names or self.merge:
            raise ValueError(
                "names and merge go by the superclasses' numbers, so set k to a number"
            )
        return self


def check_merges(merges: Sequence[Sequence[int]], k: int) -> None:
    numbers = [number for merge in merges for number in merge]
    _check_numbers("merge", numbers, k)
    if any(len(merge) < 2 for merge in merges):
        raise ValueError("a merge takes two or more superclasses, such as 2,3")
    for number, count in Counter(numbers).items():
        if count > 1:
            raise ValueError(f"superclass {number} is merged twice; list it once, in one merge")


def check_names(names: dict[int, str], k: int) -> None:
    _check_numbers("name", list(names), k)
    for name, count in Counter(map(_as_name, names.values())).items():
        if count > 1:
            raise ValueError(
                f"two superclasses would be called {name}; name them apart, or merge them"
            )


def _check_numbers(verb: str, numbers: list[int], k: int) -> None:
    for number in numbers:
        if not 1 <= number <= k:
            raise ValueError(f"there is no superclass {number} to {verb}; they go from 1 to {k}")

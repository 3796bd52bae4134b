"""The `superclass` section."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    model_validator,
)

from somcli.config.fields import WHOLE, Count, Section

SuperclassMethod = Literal["ward", "complete", "average", "single", "pam", "kmeans", "contiguous"]
SuperclassDistance = Literal["euclidean", "manhattan", "braycurtis"]
EUCLIDEAN_ONLY_METHODS = ("ward", "kmeans", "contiguous")


class Superclass(Section, frozen=True):
    """How units are grouped after training."""

    method: SuperclassMethod = "ward"
    """The clustering method."""
    k: Count | Literal["auto"] = "auto"
    """The number of superclasses."""
    distance: SuperclassDistance = "euclidean"
    """The distance between units; braycurtis is taken in original units."""
    max_k: Annotated[int, Field(strict=True, ge=1, le=100), WHOLE] = 10
    """The largest k in the scree table, and for k: auto."""

    @model_validator(mode="after")
    def _allowed(self) -> Self:
        if self.distance != "euclidean" and self.method in EUCLIDEAN_ONLY_METHODS:
            raise ValueError(
                f"method {self.method} is defined for the euclidean distance only; "
                f"with {self.distance} use complete, average, single or pam"
            )
        return self

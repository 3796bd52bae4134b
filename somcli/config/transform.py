"""The parts of `data` that change features before they are scaled."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from somcli.config.fields import ColumnPatterns, Number, Section, Text

TransformName = Literal[
    "log", "log1p", "sqrt", "arcsinh", "clip", "rank", "row_standardize", "row_sum",
    "subtract_group_mean",
]  # fmt: skip
Weight = Annotated[Number, Field(ge=1e-6, le=1e6)]
_OWNERS = {"cofactor": "arcsinh", "quantiles": "clip", "by": "subtract_group_mean"}


class TransformStep(Section, frozen=True):
    """One step, fitted on the training rows and replayed on new ones."""

    apply: TransformName
    """What the step does."""
    columns: ColumnPatterns | None = None
    """The features that it changes. Default: every numeric one."""
    cofactor: Annotated[Number, Field(gt=0)] | None = None
    """For arcsinh: the divisor."""
    quantiles: tuple[Number, Number] | None = None
    """For clip: the lowest and highest quantile to keep. Default: 0.01 and 0.99."""
    by: Text | None = None
    """For subtract_group_mean: the column whose groups each lose their mean."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for key, owner in _OWNERS.items():
            if getattr(self, key) is not None and self.apply != owner:
                raise ValueError(f"{key} is for {owner}, not {self.apply}; remove it")
        if self.apply == "arcsinh" and self.cofactor is None:
            raise ValueError(
                "arcsinh needs a cofactor, such as 150 for flow or 5 for mass cytometry"
            )
        if self.apply == "subtract_group_mean" and self.by is None:
            raise ValueError(
                "subtract_group_mean needs by, the column of groups, such as time.month"
            )
        if self.quantiles and not 0 <= self.quantiles[0] < self.quantiles[1] <= 1:
            raise ValueError("quantiles must rise from 0 to 1, as in [0.01, 0.99]")
        return self


class Layer(Section, frozen=True):
    """A set of features that counts as one, however many columns it has."""

    columns: ColumnPatterns
    """Its features."""
    weight: Weight = 1.0
    """Its total variance after scaling."""

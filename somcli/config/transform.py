"""The parts of `data` that change features before they are scaled."""

from typing import Annotated, Literal

from pydantic import Field

from somcli.config.fields import ColumnPatterns, Number, Section, Text

TransformName = Literal[
    "log", "log1p", "sqrt", "arcsinh", "clip", "rank", "row_standardize", "row_sum",
    "subtract_group_mean",
]  # fmt: skip
Weight = Annotated[Number, Field(ge=1e-6, le=1e6)]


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


class Layer(Section, frozen=True):
    """A set of features that counts as one, however many columns it has."""

    columns: ColumnPatterns
    """Its features."""
    weight: Weight = 1.0
    """Its total variance after scaling."""

"""A training set is a dataset's training rows, with the encoding that was fitted to them."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from somcli.analysis.moments import Moments
from somcli.config.data import Data
from somcli.config.schema import Config
from somcli.core.batch import SumBounds
from somcli.core.initialization import Initializer
from somcli.dataset.blocks import BLANK, DROPPED, TRAIN, Block, Dataset
from somcli.dataset.encoding import Encoder, Encoding
from somcli.dataset.passes import SAMPLE_STREAM, Passes, Sampler, TrainingRows, choose_rows, rows_at
from somcli.dataset.reading import with_splits
from somcli.dataset.scaling import (
    column_moments,
    find_columns,
    largest_scaled,
    steps_for_skew,
    transformed_sample,
    with_scaling,
    with_steps,
    with_wild_cells_clipped,
)
from somcli.dataset.transforms import naming_places
from somcli.dataset.wild_cells import find_wild_cells
from somcli.errors import InputError


@dataclass(frozen=True)
class TrainingSample:
    """A sample holds some training rows in random order, repeated by any weights."""

    numbers: np.ndarray
    """These are the rows' places in the dataset."""
    rows: np.ndarray
    """These are their scaled values, as (rows, columns)."""


@dataclass(frozen=True)
class TrainingSet:
    dataset: Dataset
    encoding: Encoding
    moments: Moments
    """These describe the training rows' columns after any transforms, before scaling."""
    original_moments: Moments
    """These describe the same columns in original units."""
    dtype: np.dtype
    seed: int
    wild_cells: Mapping[int, int]
    """Each column with a wild cell has that cell's row number."""

    @cached_property
    def sampler(self) -> Sampler:
        return Sampler.of((tags.trains, tags.weights) for tags in self.dataset.all_tags())

    @property
    def n_rows(self) -> int:
        """Return the number of training rows, without those of weight 0."""
        return self.sampler.n_rows

    @property
    def encoder(self) -> Encoder:
        return self.encoding.encoder(self.dataset, self.dtype)

    def rows(self, most: int | None = None) -> TrainingRows:
        """Return all the rows or a seeded sample, for passes in file order."""
        count = min(most or self.n_rows, self.n_rows)
        carry = self.dataset.weighted and count == self.n_rows
        return TrainingRows(self.encoder, count, self.sampler, (self.seed, SAMPLE_STREAM), carry)

    def drawn(self, rows: TrainingRows, most: int = sys.maxsize) -> TrainingRows:
        """Return up to `most` rows that stand in for `rows`, and all count alike."""
        count = self.sampler.n_draws if rows.carry_weights else rows.count
        return replace(rows, count=min(count, most), carry_weights=False)

    def sample(self, passes: Passes, most: int) -> TrainingSample:
        numbers = choose_rows(self.dataset, most, (self.seed, SAMPLE_STREAM), weighted=True)
        return TrainingSample(numbers, rows_at(passes, self.dataset, numbers, self.encoder))

    def sum_bounds(self, n_rows: int) -> SumBounds:
        largest = largest_scaled(self.encoding, self.moments) * (1 + 1e-6)  # Past float32 rounding.
        missing = bool((self.moments.count < self.n_rows).any())
        return SumBounds(n_rows, largest, missing, self.sampler.heaviest)

    def initializer(self, sample: TrainingSample) -> Initializer:
        moments, encoding = self.moments, self.encoding
        scaled = encoding.scaled(np.stack([moments.mean, moments.minimum, moments.maximum]))
        mean, minimum, maximum = np.where(encoding.constant, 0, scaled)
        deviation = np.where(encoding.constant, 0, moments.deviation / encoding.scale)
        return Initializer(sample.rows, mean, deviation, minimum, maximum)


def fit_encoding(config: Config, dataset: Dataset, passes: Passes) -> tuple[Data, TrainingSet]:
    """Return the `data` section with `scale` and `transform` resolved, and the training set."""
    data, metric = config.data, config.training.metric
    dtype, table = np.dtype(config.training.precision), dataset.table
    columns, original = find_columns(dataset, passes)
    encoding = Encoding(table.layout, columns, np.zeros(len(columns)), np.ones(len(columns)))

    steps = data.transform if isinstance(data.transform, tuple) else ()
    scale = data.scale or ("none" if metric == "cosine" else "auto")
    left_to_us = scale == "auto" and not (metric == "cosine" or table.image or table.layout.fields)
    sample = None
    if data.transform == "auto" or (data.transform is None and left_to_us):
        sample = transformed_sample(dataset, encoding, passes)
        steps = steps_for_skew(sample, encoding)
    data = data.updated(scale=scale, transform=steps or "none")

    with naming_places(table):
        encoding, moments = with_steps(encoding, steps, dataset, passes), original
        if steps:
            moments = column_moments(dataset, encoding, passes)
        wild, tame = {}, moments
        if scale not in ("auto", "robust"):
            sample = None
        elif steps or sample is None:
            sample = transformed_sample(dataset, encoding, passes)
        if sample is not None and scale == "auto":
            sample = np.vstack([sample, moments.minimum, moments.maximum])
            if wild := find_wild_cells(sample, dataset, encoding, passes):
                encoding, tame, sample = with_wild_cells_clipped(encoding, moments, sample, wild)
                moments = column_moments(dataset, encoding, passes)
        encoding = with_scaling(encoding, tame, sample, data, metric)
        training = TrainingSet(dataset, encoding, moments, original, dtype, config.seed, wild)
        return data, _without_zero_rows(training, passes) if metric == "cosine" else training


def _without_zero_rows(training: TrainingSet, passes: Passes) -> TrainingSet:
    """Under the cosine metric a row of zeros has no direction, and so is blank."""
    work = partial(_mark_blank, replace(training.encoder, zeros_are_blank=True))
    dataset = with_splits(training.dataset, passes.map(training.dataset, work), passes.storage)
    if not dataset.split_counts[TRAIN]:
        raise InputError(
            "every training row is all zeros, which the cosine metric cannot compare; use "
            "training.metric: euclidean"
        )
    if dataset.split_counts[BLANK] == training.dataset.split_counts[BLANK]:
        return training
    moments = column_moments(dataset, training.encoding, passes)
    original = column_moments(dataset, replace(training.encoding, steps=()), passes)
    return replace(training, dataset=dataset, moments=moments, original_moments=original)


def _mark_blank(encoder: Encoder, block: Block) -> np.ndarray:
    blank = np.isnan(encoder(block)).all(axis=1) & (block.tags.splits != DROPPED)
    return np.where(blank, BLANK, block.tags.splits)

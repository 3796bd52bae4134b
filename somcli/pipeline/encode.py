"""A dataset becomes a training set when its columns, transforms and scaling are fitted."""

from dataclasses import dataclass

import numpy as np

from somcli.config.data import Data
from somcli.config.schema import Config
from somcli.dataset.blocks import Block, Dataset
from somcli.dataset.encoding import Encoder, Encoding
from somcli.dataset.holdout import with_splits
from somcli.dataset.passes import Passes
from somcli.dataset.scaling import column_moments, find_columns, with_scaling
from somcli.dataset.splitting import BLANK, DROPPED, TRAIN
from somcli.dataset.store import Storage
from somcli.dataset.training_set import TrainingSet
from somcli.dataset.transform_fitting import steps_for_skew, transformed_sample, with_steps
from somcli.dataset.transforms import naming_places
from somcli.errors import InputError


def encode(
    config: Config, dataset: Dataset, passes: Passes, storage: Storage
) -> tuple[Data, TrainingSet]:
    """Return the `data` section with `scale` and `transform` resolved, and the training set."""
    data, metric = config.data, config.training.metric
    dtype, table = np.dtype(config.training.precision), dataset.table
    columns, original = find_columns(dataset, passes)
    encoding = Encoding(table.layout, columns, np.zeros(len(columns)), np.ones(len(columns)))

    steps = data.transform if isinstance(data.transform, tuple) else ()
    left_to_us = not (data.scale or metric == "cosine" or table.image or table.layout.fields)
    if data.transform == "auto" or (data.transform is None and left_to_us):
        steps = steps_for_skew(transformed_sample(dataset, encoding, passes), encoding)
    scale = data.scale or ("none" if metric == "cosine" else "standard")
    data = data.model_copy(update={"scale": scale, "transform": steps or "none"})

    with naming_places(table):
        encoding, moments = with_steps(encoding, steps, dataset, passes), original
        if steps:
            moments = column_moments(dataset, encoding.encoder(dataset, dtype), passes)
        sample = transformed_sample(dataset, encoding, passes) if scale == "robust" else None
        encoding = with_scaling(encoding, moments, sample, data, metric)
        if metric == "cosine":
            blanked = _without_zero_rows(dataset, encoding, dtype, passes, storage)
            if blanked.split_counts[BLANK] > dataset.split_counts[BLANK]:
                dataset, encoder = blanked, encoding.encoder(blanked, dtype)
                moments = column_moments(dataset, encoder, passes)
                original = column_moments(dataset, encoder, passes, original=True)
    return data, TrainingSet(dataset, encoding, moments, original, dtype, config.seed)


def _without_zero_rows(
    dataset: Dataset, encoding: Encoding, dtype: np.dtype, passes: Passes, storage: Storage
) -> Dataset:
    """Under the cosine metric a row of zeros has no direction, and so is blank."""
    work = _MarkBlank(encoding.encoder(dataset, dtype, zeros_are_blank=True))
    dataset = with_splits(dataset, passes.map(dataset, work), storage)
    if not dataset.split_counts[TRAIN]:
        raise InputError(
            "every training row is all zeros, which the cosine metric cannot compare; use "
            "training.metric: euclidean"
        )
    return dataset


@dataclass(frozen=True)
class _MarkBlank:
    encoder: Encoder

    def __call__(self, block: Block) -> np.ndarray:
        blank = np.isnan(self.encoder(block)).all(axis=1) & (block.tags.splits != DROPPED)
        return np.where(blank, BLANK, block.tags.splits)

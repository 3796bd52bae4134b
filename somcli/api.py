"""The Python interface: `somcli.train` and `somcli.Run`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from somcli.config.loading import load_config, with_overrides
from somcli.config.schema import Config
from somcli.config.validation import validate
from somcli.errors import InputError
from somcli.listener import SILENT, Listener
from somcli.pipeline.new_data import as_paths
from somcli.pipeline.prepare import open_test_table
from somcli.runs.run import Run
from somcli.runs.train import Trainer
from somcli.tables.open import table_from_memory

IN_MEMORY = "rows-in-memory"


def train(
    source: Any,
    settings: Mapping[str, Any] | None = None,
    *,
    labels: Any = None,
    out: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    listener: Listener = SILENT,
) -> Run:
    """Train a map and write its run folder.

    `source` is a config's path, a `Config`, a data frame or an array; only the last two take
    `labels`. `settings` are dotted keys, as for `--set`.
    """
    tables, paths = None, as_paths(source)
    if paths or isinstance(source, Config):
        if labels is not None:
            raise InputError("labels go with rows in memory; in a config, set data.label")
        if paths and len(paths) > 1:
            raise InputError("train takes one config; call it once for each")
        if paths:
            config = load_config(paths[0], settings)
        else:
            config = validate(with_overrides(source.model_dump(), settings or {}), "settings")
    else:
        config = in_memory_config(settings)
        table = table_from_memory(source, config.data, labels=labels)
        tables = table, open_test_table(config.data, table)
    if config.sweep:
        listener.note("sweep: is for `som sweep`; training once, with the other settings")
    folder = Trainer(threads, listener).train(config, None if out is None else Path(out), tables)
    return Run(folder, listener, threads)


def in_memory_config(settings: Mapping[str, Any] | None) -> Config:
    config = validate(with_overrides({"data": {"path": IN_MEMORY}}, settings or {}), "settings")
    if config.data.path != (Path(IN_MEMORY),) or config.data.label_path:
        raise InputError("data.path and data.label_path do not go with rows in memory; drop them")
    return config

"""Write mapped cells back to an FCS file, for cytometry software."""

from pathlib import Path

import numpy as np

from somcli.core.grid import NO_UNIT
from somcli.errors import InputError
from somcli.formats.chosen_rows import ChosenRows
from somcli.pipeline.new_data import NewData
from somcli.tables.rewrite import free_names


def write_fcs(new: NewData, target: Path) -> None:
    """Copy every event with its unit and superclass, which are -1 and 0 if it was not placed."""
    source, *others = (part.source for part in new.table.parts)
    source = source.whole if isinstance(source, ChosenRows) else source
    if others or not hasattr(source, "write_copy"):
        raise InputError(
            f"{target.name} can be written only from one FCS file; map each FCS file by itself, "
            "or write a .csv or .parquet file"
        )
    added = {"som_unit": (units := np.full(source.estimated_rows, NO_UNIT))}
    with new.placed(measure=False) as (placement, _):
        winners = np.concatenate([*placement.rows.winners])
    units[new.table.row_numbers(0, len(winners)) - 1] = winners
    if new.model.superclasses is not None:
        added["som_superclass"] = np.where(units == NO_UNIT, 0, new.model.superclasses[units])
    names = free_names(list(added), source.names)
    source.write_copy(target, dict(zip(names, added.values(), strict=True)))

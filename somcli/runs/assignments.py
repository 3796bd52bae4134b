"""The stored file of assignments has a name, column types, and superclasses to renew."""

import numpy as np
import pyarrow as pa

from somcli.core.grid import NO_UNIT
from somcli.formats import arrow
from somcli.formats.write import ColumnBlock
from somcli.model import Model
from somcli.pipeline.assignments import superclass_names, superclass_numbers
from somcli.runs.folder import ColumnRoles

PARQUET_ABOVE_ROWS = 2_000_000
FILE_NAMES = ("assignments.csv", "assignments.parquet")


def number_types(roles: ColumnRoles) -> dict[str, pa.DataType]:
    """Return the types of the stored columns that are not text."""
    whole = dict.fromkeys(("unit", "unit_row", "unit_col", "superclass"), pa.int32())
    real = ("distance", "confidence", *(f"predicted_{target}" for target in roles.target))
    return whole | dict.fromkeys(real, pa.float64())


def regrouped(block: pa.RecordBatch, model: Model) -> ColumnBlock:
    """Return a stored block with the superclasses of `model`. This needs no data."""
    winners = np.nan_to_num(arrow.to_floats(block["unit"]), nan=NO_UNIT).astype(np.intp)
    columns: ColumnBlock = {}
    for name, cells in zip(block.schema.names, block.columns, strict=True):
        if name not in ("superclass", "superclass_name"):
            columns[name] = cells
        if name == ("split" if "split" in block.schema.names else "distance"):
            columns["superclass"] = superclass_numbers(model, winners)
    if model.superclass_names:
        columns["superclass_name"] = superclass_names(model, winners)
    return columns

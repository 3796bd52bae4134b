"""A run in a notebook: its tables as data frames, and a summary in HTML."""

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from somcli.analysis.requirements import split_measures
from somcli.formats import arrow
from somcli.formats.write import ColumnBlock
from somcli.pipeline.superclass_tables import summary_lines
from somcli.runs import unit_tables
from somcli.runs.folder import SUMMARY
from somcli.runs.stored import StoredRun

if TYPE_CHECKING:
    import pandas as pd

_OF_SUPERCLASSES = ("superclass", "name", "rows", "stability", "stands_out", "labels")


def data_frame(blocks: Iterable[ColumnBlock]) -> "pd.DataFrame":
    def plain(cells: np.ndarray | pa.Array) -> pa.Array:
        return arrow.without_dictionary(arrow.as_array(cells))

    tables = (pa.table({name: plain(cells) for name, cells in b.items()}) for b in blocks)
    return pa.concat_tables(tables).to_pandas()


def run_html(run: StoredRun) -> str:
    import pandas as pd

    grid, n_features = run.model.grid, len(run.model.encoding.layout.features)
    lines = [f"A {grid.rows} × {grid.cols} {grid.topology} map of {n_features:,} features"]
    tables = []
    if run.has(SUMMARY):  # A model that was copied out on its own has no more to show.
        if profiles := unit_tables.superclasses(run.view):
            first, *rest = summary_lines(run.view)
            lines += [f"Superclasses: {first}", *rest]
            shown = data_frame([{n: profiles[n] for n in _OF_SUPERCLASSES if n in profiles}])
            tables.append(shown.dropna(axis=1, how="all").to_html(index=False, na_rep=""))
        measures = {split: split_measures(each) for split, each in run.metrics.items()}
        tables.append(pd.DataFrame(measures).to_html(float_format="{:,.6g}".format, na_rep=""))
    heading = f"<p><b>Run {escape(str(run.path))}</b><br>{'<br>'.join(map(escape, lines))}</p>"
    return "\n".join([heading, *tables])

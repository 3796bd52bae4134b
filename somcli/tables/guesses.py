"""Guess a column's type and role from its name and first cells, as docs/columns.md states."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse, pairwise, takewhile

import pyarrow as pa

from somcli.formats import arrow
from somcli.formats.names import folded
from somcli.formats.numbers import blank_missing, is_number, plain_values, resembles_number
from somcli.formats.source import Source

_DATE = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{1,4}\b|\d{1,2}:\d\d|\d{1,2} ?[A-Za-z]{3,9} ?\d{4}")
_ALL_PLAIN = re.compile(r"(?:-?[0-9]++\.?[0-9]*+(?:[eE][-+]?[0-9]+)?(?:\0|$))++")
_LEVELS_LIKE_MISSING = {"None", "none", "NONE", "Na"}
WORDS = ("text", "true or false")
"""A column with one of these descriptions may hold categories."""
_MOST_LEVELS = 20
_FEW_WORDS = 5
_WHOLE = re.compile(r"([0-9]{1,20})([.,]0*)?")


@dataclass(frozen=True)
class ColumnSample:
    """A sample holds the first cells of a column that are not missing, trimmed."""

    cells: list[str]
    n_rows: int
    """This many rows were looked at first, counting those with a missing cell."""
    declared_text: bool = False
    """The file says that the cells are categories, though they may be digits."""
    is_category: bool = False
    """Reading on has found 2 to 20 repeating words, or exactly two numbers."""

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.cells)

    @cached_property
    def values(self) -> list[float]:
        return plain_values(self.cells)

    @cached_property
    def is_numeric(self) -> bool:
        """Say if the cells are numbers. A few typos do not count, so that they become errors."""
        if _ALL_PLAIN.fullmatch("\0".join(self.cells)):  # One call settles most columns.
            return not self.declared_text
        others = list(filterfalse(is_number, self.cells))
        if self.declared_text or len(others) == len(self.cells):
            return False
        words = [cell for cell in others if not resembles_number(cell)]
        if len(set(words)) > 10 and 10 * len(words) > len(self.cells):
            return False  # These are codes, some of which happen to be all digits.
        return 2 * len(words) <= len(self.cells) or 2 * len(set(words)) < len(self.distinct)

    @property
    def is_text(self) -> bool:
        return bool(self.cells) and not self.is_numeric

    @property
    def is_whole(self) -> bool:
        return bool(self.cells) and all(map(_WHOLE.fullmatch, self.cells))

    @property
    def has_fractions(self) -> bool:
        return any(not value.is_integer() for value in self.values)

    @property
    def is_distinct(self) -> bool:
        return len(self.distinct) == len(self.cells)

    @property
    def counts_up(self) -> bool:
        """Say if the cells rise like row numbers, allowing for deleted rows and joined files."""
        whole = list(takewhile(bool, map(_WHOLE.fullmatch, self.cells[:100])))
        steps = [b - a for a, b in pairwise(int(match[1]) for match in whole if match)]
        drops = sum(step <= 0 for step in steps)
        return len(whole) == len(self.cells[:100]) and 2 * steps.count(1) > len(steps) > 10 * drops

    def description(self) -> str:
        """Say what a column holds if not numbers. This is stored, and so quotes no cell."""
        if not self.cells:
            return "no values"
        if {cell.lower() for cell in self.distinct} <= {"true", "false"}:
            return "true or false"
        dates = 2 * sum(_DATE.match(cell) is not None for cell in self.cells) > len(self.cells)
        return "dates or times" if dates else "text"


Samples = dict[str, ColumnSample]


def _scan(sources: Sequence[Source], columns: Collection[str]) -> Iterator[dict[str, pa.Array]]:
    """Yield each block's cells in those of the `columns` that its file has."""
    for source in sources:
        here = {name: at for name in columns if (at := source.lookup.find(name)) is not None}
        for block in source.blocks(list(here.values())) if here else ():
            plain = source.number_format.without_flags
            yield {name: plain(block.column(at)) for name, at in here.items()}


def sample_columns(
    sources: Sequence[Source], columns: Collection[str], missing: Sequence[str]
) -> Samples:
    """Return a sample of each column, however the rows are divided into files and blocks."""
    found: dict[str, list[str]] = {name: [] for name in columns}
    n_seen, most = 0, max(20, min(1000, 50_000 // max(1, len(columns))))
    for cells in _scan(sources, columns):
        tops = [arrow.as_text(array[: most - n_seen]) for array in cells.values()]
        texts, count = blank_missing(pa.concat_arrays(tops), missing).to_pylist(), len(tops[0])
        for position, name in enumerate(cells):
            found[name] += filter(None, texts[position * count : (position + 1) * count])
        if (n_seen := n_seen + count) == most:
            break
    # Only reading on can tell whether a column that begins blank holds numbers, text or nothing.
    blank = [name for name in columns if not found[name]] if n_seen == most else []
    enough = 20
    for cells in _scan(sources, blank):
        for name, array in cells.items():
            present = blank_missing(array, missing).drop_null()
            found[name] += present[: enough - len(found[name])].to_pylist()
        if all(len(found[name]) == enough for name in blank):
            break
    declared = {sources[0].lookup.names[at] for at in sources[0].declared.text_columns}
    return {name: ColumnSample(cells, n_seen, name in declared) for name, cells in found.items()}


def read_on(
    sources: Sequence[Source], samples: Samples, missing: Sequence[str], rows: int
) -> Samples:
    """Revise the samples of few values by so many `rows`, as a sorted table starts with few."""
    most = {name: _MOST_LEVELS if sample.is_text else 2 for name, sample in samples.items()}
    few = {name: s for name, s in samples.items() if 0 < len(s.distinct) <= most[name]}
    if not any(sample.is_text and sample.description() in WORDS for sample in few.values()):
        return {}  # Numbers are features either way.
    counts: dict[str, Counter[str]] = {name: Counter() for name in few}
    for cells in _scan(sources, few):
        for name in [name for name in cells if len(counts[name]) <= most[name]]:
            spellings, repeats = arrow.as_text(cells[name][:rows]).value_counts()[:1000].flatten()
            values = blank_missing(spellings, missing).to_pylist()
            for value, count in zip(values, repeats.to_pylist(), strict=True):
                if value and len(counts[name]) <= most[name]:
                    counts[name][value] += count
        rows -= max(map(len, cells.values()))
        if rows <= 0 or all(len(counts[name]) > most[name] for name in few):
            break
    for name, sample in few.items():
        found = counts[name]
        is_category = 2 <= len(found) <= min(most[name], found.total() // 2)
        few[name] = replace(sample, is_category=is_category)
        # A column may begin with a word or two, such as `pending`, and go on in numbers.
        few_words = sample.is_text and len(sample.distinct) <= _FEW_WORDS
        if few_words and not sample.declared_text and 2 * sum(map(is_number, found)) > len(found):
            few[name] = replace(sample, cells=list(found))
    return few


def sample_missing_words(
    sources: Sequence[Source], name: str, missing: Sequence[str]
) -> ColumnSample:
    """Sample words such as `None`, which are missing among numbers but are fine as levels."""
    for cells in _scan(sources, [name]):
        words = _LEVELS_LIKE_MISSING.intersection(arrow.trimmed(cells[name]).unique().to_pylist())
        if levels := sorted(words.difference(missing)):
            return ColumnSample(levels, len(cells[name]), declared_text=True)
    return ColumnSample([], 0)


def sample_column(source: Source, column: int, missing: Sequence[str] = ()) -> ColumnSample:
    name = source.lookup.names[column]
    return sample_columns([source], [name], missing)[name]


_SURELY_ID = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|row\W?(id|names?)|unnamed: 0(\.\d)?|\.\.\.1)"
    r"|.*[a-z](Id|ID)"
)
_PERHAPS_ID = re.compile(
    r"(.*[\W_])?(no|nr|num|number|index|idx)\.?|#|n°|№|row|case|obs|observation|record|sample"
    r"|subject|patient|serial|key|identifier|(sample|customer|user|patient|subject|cell|row)id",
    re.IGNORECASE,
)
_EMAIL = re.compile(r"[^@\s]@[^@\s]+\.\w")
_LABEL = re.compile(r"class(es)?|labels?|target|class[\W_]?label", re.IGNORECASE)
_YEAR = re.compile(
    r"((calendar|fiscal|survey)[\W_]?)?year|yr|jahr|ann[ée]e|año|anno", re.IGNORECASE
)
_DATE_NAME = re.compile(r"(?i:(.*[\W_])?(date|datum|datetime|timestamp))|.*[a-z]Date")
_TO_DATE = re.compile(r".+([\W_][Tt][Oo]|[a-z]To)[\W_]?(?i:date)")
_DATE_RANGES = ((1e4, 8e4), (1e5, 1e6), (1.8e7, 2.2e7), (1e8, float("inf")))
"""Dates as numbers are spreadsheet days, 202401, 20240131, or seconds since 1970."""
_CODE = re.compile(
    r"(?i:(.*[\W_])?(zip|plz|fips|(zip|post|postal|bar)?code|(tele)?phone))|.*[a-z](Code|Zip)"
)
_PERHAPS_CODE = re.compile(
    r"(?i:(.*[\W_])?([ck]ode?|c[oó]digo|codice|geoid)([\W_].*)?)|(Cod|cod)e?[A-Z].*"
)
"""COD is also the chemical oxygen demand, and a fish, so the cells must look like codes too."""
_CLUSTER = re.compile(
    r"(?!(.*[\W_])?(n|num|per|in|of|to)[\W_])(.*[\W_])?"
    r"(cluster|segment|superclass|k[\W_]?means|leiden|louvain)[\W_]?(id|no|number|labels?|\d+)?",
    re.IGNORECASE,
)
_FIRST_RESULT = re.compile(r"(som_)*unit_row")
_RESULT = re.compile(
    r"som_.+|unit(_row|_col)?|distance(_percentile)?|superclass|confidence|outlier(_score)?"
    r"|missing|predicted|(predicted|share|support)_.+"
)
_NUMBERED = re.compile(r"(?i:.+[\W_](no|nr|num|number)\.?|.+#)|.*[a-z](No|Nr|Number)")
_LEADING_ZERO = re.compile(r"0\d{3}")
_CODE_LIKE_NA = re.compile(r"(?!NO|OK|ON)[A-Z]{2}|AMER|ANZ|APAC|APJ|EMEA|LATAM|MEA|MENA")


def may_be_id(name: str) -> bool:
    return bool(_SURELY_ID.fullmatch(name) or _PERHAPS_ID.fullmatch(name))


def _is_id(name: str, sample: ColumnSample) -> bool:
    if _SURELY_ID.fullmatch(name):
        return bool(sample.cells) and not sample.has_fractions
    return _PERHAPS_ID.fullmatch(name) is not None and sample.counts_up


def find_id(samples: Samples, first_column: str) -> str | None:
    """Return the sampled column that is called an id, or else the first if it holds names."""
    for name, sample in samples.items():
        unique = sample.is_distinct or folded(name) == "id"
        if _is_id(name, sample) and (unique or sample.counts_up):
            return name
    if (first := samples.get(first_column)) is None or not (first.is_text and first.is_distinct):
        return None
    filled = 10 * len(first.cells) >= 9 * first.n_rows  # A remark here and there is no id.
    private = any(map(_EMAIL.search, first.cells))
    return first_column if filled and not private else None


def find_results(names: Sequence[str]) -> list[str]:
    """Return the columns that `som map --keep` added after the user's own."""
    for at, name in enumerate(names):
        if _FIRST_RESULT.fullmatch(name):
            return list(filter(_RESULT.fullmatch, names[max(at - 1, 0) :]))
    return []


def may_be_label(name: str) -> bool:
    return _LABEL.fullmatch(name) is not None


def holds_classes(sample: ColumnSample) -> bool:
    few = 0 < len(sample.distinct) <= min(100, len(sample.cells) // 2)
    return few and (sample.is_text or not sample.has_fractions)


def is_continuous(sample: ColumnSample, n_rows: int) -> bool:
    """Say if there are too many numbers to be classes, unless they merely count 0, 1, 2."""
    if not sample.is_numeric:
        return False
    count = len(sample.distinct)
    if sample.has_fractions:
        return count > 50 or (count > 10 and n_rows < 4 * count)
    numbered = min(sample.values, default=0) <= 1 and max(sample.values, default=0) < 2 * count
    return count > 20 and n_rows < 4 * count and not numbered


def keeps_na(sample: ColumnSample) -> bool:
    """Say if NA is one more code like the others, as among EU and AS, or EMEA and APAC."""
    codes = sum(_CODE_LIKE_NA.fullmatch(cell) is not None for cell in sample.distinct)
    return 2 * codes > len(sample.distinct) and all(map(str.isupper, sample.distinct))


def _is_date(name: str, sample: ColumnSample) -> bool:
    if not _DATE_NAME.fullmatch(name) or _TO_DATE.fullmatch(name) or not sample.values:
        return False
    least, most = min(sample.values), max(sample.values)
    return any(low < least and most < high for low, high in _DATE_RANGES)


def _is_code(name: str, sample: ColumnSample) -> bool:
    if not sample.is_whole:
        return False
    widths = {len(cell) for cell in sample.distinct}
    if _NUMBERED.fullmatch(name) and max(widths) > 2 and (len(widths) == 1 or sample.is_distinct):
        return True
    if _PERHAPS_CODE.fullmatch(name) and len(widths) == 1:
        in_order = sample.is_distinct and sample.cells == sorted(sample.cells)
        if in_order or min(map(abs, sample.values), default=0) >= 10_000:
            return True
    return bool(_CODE.fullmatch(name)) or any(map(_LEADING_ZERO.match, sample.distinct))


def _is_cluster(name: str, sample: ColumnSample) -> bool:
    """Tell cluster numbers, which count from about 0, from a measurement with such a name."""
    if not _CLUSTER.fullmatch(name) or not holds_classes(sample):
        return False
    return all(-1 <= value <= max(20, 2 * len(sample.distinct)) for value in sample.values)


def reason_to_leave(name: str, sample: ColumnSample) -> str | None:
    """Return why the column is no feature by default, or None if it is one."""
    if not sample.is_numeric:
        return sample.description()
    if _is_date(name, sample):
        return "dates, for data.time"
    if _is_id(name, sample):
        return "an id, for data.group or data.features"
    if _YEAR.fullmatch(name) and sample.is_whole and all(1000 <= v <= 2200 for v in sample.values):
        return "years, for data.time, data.describe or data.features"
    if _is_cluster(name, sample):
        return "clusters, for data.label, data.describe or data.features"
    if _is_code(name, sample):
        return "codes, for data.id, data.categorical or data.features"
    return None

"""Rules are written as one SQL expression. sqlglot quotes every name and level."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from sqlglot import Dialect, exp

from somcli.errors import InputError
from somcli.formats.numbers import plain_values
from somcli.superclasses.rules import Rule, RuleCondition
from somcli.tables.labels import canonical_label


def check_dialect(name: str) -> None:
    try:
        Dialect.get_or_raise(name)
    except ValueError as error:
        raise InputError(f"{error} Give one such as sqlite, postgres or bigquery") from None


def case_expression(
    rules: Iterable[Rule], levels: Mapping[str, list[str]], markers: Sequence[str], dialect: str
) -> str:
    """Return a CASE with a WHEN for each rule. Numbers among the `markers` count as blank."""
    # A database may hold a marker as float32.
    blanks = sorted({float(form(v)) for v in plain_values(markers) for form in (float, np.float32)})
    case = exp.Case()
    for rule in rules:
        tests = [_test(c, levels[c.column], blanks, dialect) for c in rule.conditions]
        case = case.when(exp.and_(*tests or [exp.convert(1).eq(1)]), exp.convert(rule.superclass))
    return case.sql(dialect, pretty=True, max_text_width=160)


def _test(
    condition: RuleCondition, known: list[str], blanks: Sequence[float], dialect: str
) -> exp.Condition:
    column = exp.column(condition.column, quoted=True)
    if levels := condition.one_of or condition.none_of:
        text = exp.Trim(this=exp.cast(column, "varchar(4000)"))
        others = (other for level in levels for other in _spellings(level) if other not in known)
        listed = text.isin(*levels, *others)
        return listed if condition.one_of else exp.or_(listed.not_(), column.is_(exp.null()))
    # The cast keeps a database from rounding the threshold to a column's float32.
    number: exp.Condition = exp.cast(column, "double")
    if dialect == "sqlite":  # It keeps an empty cell as text, and would cast that to 0.
        number = exp.Case().when(exp.Glob(this=column, expression=exp.convert("*[0-9]*")), number)
    for blank in filter(np.isfinite, blanks):
        number = exp.Nullif(this=number, expression=exp.convert(blank))
    is_blank = number.is_(exp.null())
    limits = [] if condition.at_least is None else [number >= condition.at_least]
    within = limits + ([] if condition.below is None else [number < condition.below])
    if not within:
        return is_blank if condition.blank else is_blank.not_()
    return exp.or_(exp.and_(*within), is_blank) if condition.blank else exp.and_(*within)


def _spellings(level: str) -> list[str]:
    """Return the other texts that a database may give for a level, by its column's type."""
    if digit := {"true": "1", "false": "0"}.get(level):
        return [level.title(), level.upper(), digit, f"{digit}.0"]
    floats = map(str, plain_values([level]))
    return [text for text in floats if "." in level or canonical_label(text) == level]

"""Rules for the superclasses are fitted on a sample, scored on the other rows, and worded.

In SQL, sqlglot quotes every name and level.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import compress

import numpy as np
from sqlglot import Dialect, exp

from somcli.core.grid import NO_UNIT
from somcli.dataset.blocks import NO_LEVEL, TEST, Block
from somcli.dataset.encoding import indices_in
from somcli.dataset.passes import choose_rows, rows_at
from somcli.errors import InputError
from somcli.formats.numbers import plain_values
from somcli.pipeline.new_data import NewData
from somcli.superclasses.rules import BinnedColumn, Masks, Rule, RuleCondition, Rules, fit_rules
from somcli.tables.labels import canonical_label

_MOST_ROWS, _MOST_CELLS, _MOST_RULES = 40_000, 2**22, 200


def find_rules(new: NewData, most: int | None, dialect: str | None) -> Rules:
    model, encoding = new.model, new.model.encoding
    if model.superclasses is None:
        raise InputError("the run has no superclasses; find some with `som superclass`")
    if most is not None and not 1 <= most <= _MOST_RULES:
        raise InputError(f"the number of rules must be from 1 to {_MOST_RULES}, and not {most}")
    try:
        Dialect.get_or_raise(dialect)
    except ValueError as error:
        raise InputError(f"{error} Give one such as sqlite, postgres or bigquery") from None
    numbers, of_unit = np.unique(model.superclasses, return_inverse=True)
    most = most or max(12, 2 * len(numbers))
    sources = np.unique(encoding.sources)
    names = [encoding.layout.features[at] for at in sources]
    ranked = {n: [*map(canonical_label, own)] for n, own in encoding.layout.ordered.items()}
    levels = [ranked.get(name) or encoding.levels.get(name, []) for name in names]
    with new.placed(measure=False) as (placement, engine):
        dataset, winners = placement.dataset, placement.rows.winners
        lookups = {
            at: indices_in(levels[at], dataset.levels[name])
            for at, name in enumerate(names)
            if name in dataset.levels
        }
        cells = partial(_cells, sources, lookups)
        size = min(max(_MOST_CELLS // len(names), 200), _MOST_ROWS)
        sample = choose_rows(dataset, size, (0,), (TEST,), placement.rows.distances)
        if not len(sample):
            raise InputError("no row has a superclass: each is blank, or of a class in drop_labels")
        # Every fourth row of each superclass is held out.
        by_class = np.argsort(of_unit[dataset.gather(winners, sample)], kind="stable")
        fitted = np.delete(sample[by_class], np.s_[3::4])
        values = rows_at(engine.passes, dataset, fitted, cells).T
        bins = [
            BinnedColumn(np.arange(2, len(own) + 1), np.ones(len(own) - 1), name in ranked)
            if own
            else BinnedColumn.of_numbers(column)
            for name, own, column in zip(names, levels, values, strict=True)
        ]
        codes = np.array([b.codes(v).astype(np.int16) for b, v in zip(bins, values, strict=True)])
        classes = of_unit[dataset.gather(winners, fitted)]
        leaves = fit_rules(bins, codes, classes, dataset.weights_at(fitted), most)
        said = np.array([superclass for superclass, _ in leaves])
        # The rows and their weights are summed by rule, by being held out and by being right.
        counts, sums = np.zeros((len(leaves), 2, 2), int), np.zeros((len(leaves), 2, 2))
        met = engine.passes.map(dataset, partial(_rules_met, cells, bins, leaves))
        fitted_by_block = dataset.by_block(np.sort(fitted))
        for block, (rule, own) in enumerate(zip(met, fitted_by_block, strict=True)):
            (at,) = np.nonzero((dataset.splits[block] == TEST) & (winners[block] != NO_UNIT))
            right = said[rule[at]] == of_unit[winners[block][at]]
            kinds = rule[at], 1 - np.isin(at, own), right.astype(int)
            np.add.at(counts, kinds, 1)
            weights = dataset.weights(block)
            np.add.at(sums, kinds, 1.0 if weights is None else weights[at])
    rules = []
    for (superclass, masks), count, own in zip(leaves, counts, sums, strict=True):
        conditions = tuple(
            _condition(names[at], levels[at], bins[at].edges, mask, values[at])
            for at, mask in masks.items()
        )
        rules.append(Rule(int(numbers[superclass]), conditions, int(count.sum()), _right(own)))
    rules.sort(key=lambda rule: (rule.superclass, -rule.rows))
    if lacking := sorted({*numbers.tolist()} - {rule.superclass for rule in rules}):
        new.listener.note(f"these superclasses have no rule: {', '.join(map(str, lacking))}")
    known = dict(zip(names, levels, strict=True))
    sql = None if dialect is None else _case_expression(rules, known, new.table.markers, dialect)
    return Rules(tuple(rules), _right(sums[:, 1]), int(counts[:, 1].sum()), sql)


def _right(sums: np.ndarray) -> float | None:
    return round(float(sums[:, 1].sum() / sums.sum()), 6) if sums.any() else None


def _cells(
    sources: np.ndarray, lookups: dict[int, np.ndarray], block: Block, rows: np.ndarray | None
) -> np.ndarray:
    """Return the features, with the map's levels counted from 1, and any other level as NaN."""
    values = block.values_at(rows)[:, sources].astype(np.float64)
    for at, lookup in lookups.items():
        found = lookup[np.nan_to_num(values[:, at], nan=NO_LEVEL).astype(np.intp)]
        values[:, at] = np.where(found == NO_LEVEL, np.nan, found + 1)
    return values


def _rules_met(
    cells: partial, bins: list[BinnedColumn], leaves: list[tuple[int, Masks]], block: Block
) -> np.ndarray:
    values, used = cells(block, None), {at for _, masks in leaves for at in masks}
    codes = {at: bins[at].codes(values[:, at]) for at in used}
    met = np.zeros(len(values), np.intp)
    for rule, (_, masks) in enumerate(leaves):
        met[np.all([mask[codes[at]] for at, mask in masks.items()], axis=0)] = rule
    return met


def _condition(
    name: str, levels: list[str], edges: np.ndarray, mask: np.ndarray, values: np.ndarray
) -> RuleCondition:
    inside, blank = np.flatnonzero(mask[:-1]), bool(mask[-1])
    or_blank = " or blank" if blank and np.isnan(values).any() else ""
    if levels:
        met, unmet = tuple(compress(levels, mask)), tuple(compress(levels, ~mask))
        text = f"{name} is {' or '.join(met)}{or_blank}" if met else f"{name} is blank"
        if blank:
            return RuleCondition(name, text, blank, none_of=unmet)
        return RuleCondition(name, text, blank, one_of=met)
    if len(inside) in (0, len(edges) + 1):
        return RuleCondition(name, f"{name} is {'' if blank else 'not '}blank", blank)
    limits = [None, *edges.tolist(), None]
    low, high = limits[inside[0]], limits[inside[-1] + 1]
    text = name if high is None else f"{name} < {high:.15g}"
    if low is not None:
        text = f"{name} >= {low:.15g}" if high is None else f"{low:.15g} <= {text}"
    if np.isin(values[~np.isnan(values)], (0, 1)).all():
        text = f"{name} is {inside[0]}"
    return RuleCondition(name, text + or_blank, blank, low, high)


def _case_expression(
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

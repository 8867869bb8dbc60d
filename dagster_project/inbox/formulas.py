"""Formulas in the map: SQL expressions over the tags of one time, parsed by SQLGlot and computed by polars."""

from dataclasses import dataclass
from functools import cache

import polars as pl

from watchkeeper.inbox.text import key

FUNCTIONS = "abs ceil coalesce exp floor greatest least ln nullif pi power round sqrt"
# SQLGlot's names for all that a formula may hold. None of it can see another row, a table or a file.
_ALLOWED = {
    *("Column", "Identifier", "Literal", "Null", "Paren", "Neg", "Add", "Sub", "Mul", "Div", "Mod", "Pow"),
    *("Case", "If", "And", "Or", "Not", "EQ", "NEQ", "GT", "GTE", "LT", "LTE", "Between", "In", "Is"),
    *("Abs", "Ceil", "Coalesce", "Exp", "Floor", "Greatest", "Least", "Ln", "Nullif", "Pi", "Round", "Sqrt"),
}


@dataclass(frozen=True)
class Formula:
    tags: dict[str, str]  # as written, by key
    value: pl.Expr  # of the columns that `input_column` names


def input_column(tag_key: str) -> str:
    return f"tag {tag_key}"


@cache
def parse_formula(text: str) -> Formula:
    """Raises ValueError, with advice, for anything but arithmetic on tags."""
    import sqlglot
    from sqlglot import exp

    try:
        tree, *more = sqlglot.parse(text, read="duckdb")
    except sqlglot.errors.SqlglotError, RecursionError:
        tree, more = None, []
    if tree is None or more:
        raise ValueError(f'{text} is not a SQL expression, such as \'("CYL1 A" + "CYL1 B") / 2\'')
    for node in tree.walk():
        if isinstance(node, exp.Literal) and node.is_string:
            raise ValueError(f'{node.sql()} is text. A tag stands in double quotes: "{node.name}"')
        if type(node).__name__ not in _ALLOWED or (isinstance(node, exp.Column) and node.table):
            raise ValueError(
                f"{node.sql()} cannot be part of a formula, which takes tags in double quotes, numbers, arithmetic, "
                f"comparisons, CASE and the functions {FUNCTIONS.replace(' ', ', ')}"
            )

    whole = exp.Paren(this=tree)
    tags: dict[str, str] = {}
    optional = set()  # the tags for whose absence the formula itself provides
    for column in list(whole.find_all(exp.Column)):
        tags.setdefault(key(column.name), column.name)
        if column.find_ancestor(exp.Coalesce, exp.Is):
            optional.add(key(column.name))
        column.replace(exp.column(input_column(key(column.name)), quoted=True))
    if not tags:
        raise ValueError(f"{text} uses no tag")
    for division in list(whole.find_all(exp.Div, exp.Mod)):  # 9 / 5 is 1.8, and there is no dividing by zero
        divisor = exp.Cast(this=division.expression, to=exp.DataType.build("double"))
        division.set("expression", exp.Nullif(this=divisor, expression=exp.Literal.number(0.0)))
    try:
        value = pl.sql_expr(whole.sql()).cast(pl.Float64)
        pl.DataFrame({input_column(tag): [1.0] for tag in tags}).select(value)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"{text} cannot be computed: {str(error).splitlines()[0]}") from None
    # SQL's greatest() and ELSE would make a reading out of nothing.
    present = {tag: pl.col(input_column(tag)).is_not_null() for tag in tags}
    required = [present[tag] for tag in tags if tag not in optional] or [pl.any_horizontal(present.values())]
    return Formula(tags, pl.when(value.is_finite(), *required).then(value))

"""Long tables that keep each data type in a value column of its own, such as `intvalue` and `floatvalue`."""

from collections.abc import Collection, Sequence

import polars as pl

from watchkeeper.inbox.layout import Layout
from watchkeeper.inbox.numbers import NO_VALUE, unmistakable
from watchkeeper.inbox.table import Table
from watchkeeper.inbox.text import some


def coalesce_values(rows: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
    """Return each row's first value among `columns`, under the first column's name."""
    filled = [rows[column] for column in columns if rows[column].count()] or [rows[columns[0]]]
    # Through text, a 32-bit 310.1 does not become 310.100006.
    if all(cells.dtype.is_numeric() for cells in filled):
        values = [pl.lit(cells).cast(pl.String).cast(pl.Float64).fill_nan(None) for cells in filled]
    else:
        values = [_convert_to_text(cells) for cells in filled]
    return pl.select(pl.coalesce(values).alias(columns[0])).to_series()


def _convert_to_text(cells: pl.Series) -> pl.Expr:
    text = pl.lit(cells).cast(pl.String).str.strip_chars()
    is_empty = text.str.to_lowercase().is_in(NO_VALUE)
    return pl.when(~is_empty).then(unmistakable(text) if cells.dtype.is_numeric() else text)


def describe_unread_values(table: Table, layout: Layout, mapped_tags: Collection[str]) -> list[str]:
    """Return a remark for each unused column that has numbers exactly where mapped tags have no value."""
    if not (layout.long and layout.tag and table.names) or not table.rows[layout.long.value].has_nulls():
        return []
    tag, is_empty = pl.col(layout.tag).cast(pl.String), pl.col(layout.long.value).is_null()
    rows, remarks = table.rows.filter(tag.is_in(list(mapped_tags))), []
    for column in (column for column in table.columns if column not in layout.columns):
        numbered = rows.filter(pl.col(column).cast(pl.String).str.contains(r"^\s*[-+]?[\d.,]*\d\s*$"))
        if numbered.height and numbered.select(is_empty.all()).item():
            tags = numbered.select(tag.unique().sort()).to_series().to_list()
            value_name, other_name = table.names[int(layout.long.value)], table.names[int(column)]
            remarks.append(
                f"{numbered.height:,} lines of {some(tags)} have no '{value_name}', but a number in '{other_name}'. "
                f'If those are readings, set the source\'s value_column = ["{value_name}", "{other_name}"].'
            )
    return remarks

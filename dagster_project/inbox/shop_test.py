"""A shop test: a small table with a row for each load point, or with a row for each quantity, as test beds print it."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import polars as pl

from watchkeeper.errors import did_you_mean
from watchkeeper.inbox.formats import read_file
from watchkeeper.inbox.formulas import input_column, parse_formula
from watchkeeper.inbox.limits import Rejected, Room
from watchkeeper.inbox.numbers import as_modes, is_text, sentinels_in, split_units, to_numbers
from watchkeeper.inbox.source import Source, Tag
from watchkeeper.inbox.table import FLAW, LINE, Problem, Request, Table
from watchkeeper.inbox.text import from_cell, key
from watchkeeper.inbox.units import is_unit, split_bracketed
from watchkeeper.transforms.channels import MODE, POWER, SYNONYMS, Engine, unit_of
from watchkeeper.transforms.load_points import FIGURES, completed

MOST_CELLS = 100_000
LOAD = "load_pct"  # which may stand for the power
Map = Mapping[str, tuple[Tag, ...]]


class Quantity(NamedTuple):
    name: str
    unit: str | None
    cells: Sequence[str]  # by load point
    lines: Sequence[int]


def read_shop_test(path: Path, sources: Sequence[Source], engine: Engine, engine_id: str) -> pl.DataFrame:
    """Its load points in standard units, through the first of the sources that finds the power in it."""
    maps = [source.channels_of(engine_id) or _own_names(engine) for source in sources]
    names = {name for each in maps for tags in each.values() for tag in tags for name in _names(tag)}
    with Room() as room:
        request = Request(room, lambda name: bool(_keys(name) & names), ragged=True, every_column=True)
        contents = read_file(path, request)
    if contents.remarks or not contents.tables:
        raise Rejected(" ".join(contents.remarks) or "It is not a table.")
    quantities = _quantities(contents.tables, names)
    written = {name for each in quantities for name in _keys(each.name)}
    for source, channels in zip(sources, maps, strict=True):
        if any(_names(tag) <= written for tag in channels.get(POWER, ())):
            _refuse_slips(quantities, channels, is_mapped=bool(source.channels))
            values = _Values(quantities, source, contents.tables[0].decimal, engine)
            return completed(pl.DataFrame(list(values.of(channels))), engine)
    raise Rejected(
        f"It has no {POWER} or {LOAD}. If it has names of its own, map them in a source, and name that as "
        "`shop_test_source`."
    )


def _own_names(engine: Engine) -> Map:
    names = {name: [Tag(tag=name)] for name in (*engine.catalogued, MODE, *FIGURES)}
    for numbered, name in SYNONYMS.items():
        names.get(name, []).append(Tag(tag=numbered))
    names[POWER].append(Tag(tag=LOAD, unit="%"))
    return {name: tuple(tags) for name, tags in names.items()}


def _names(tag: Tag) -> set[str]:
    return set(parse_formula(tag.formula).tags) if tag.formula else {key(tag.tag)}


def _keys(name: str) -> set[str]:
    """A name, with and without any unit in brackets."""
    return {key(name), key(split_bracketed(name)[0])}


def _quantities(tables: Sequence[Table], names: Collection[str]) -> list[Quantity]:
    """The columns, unless more of the names stand down some column than across the header."""
    if sum(each.rows.height * each.rows.width for each in tables) > MOST_CELLS:
        raise Rejected(f"It has over {MOST_CELLS:,} cells. A shop test has a few load points, and is no log.")
    rows = [row for table in tables for row in _rows(table)]
    lines, columns = [line for line, _ in rows], list(zip_longest(*(cells for _, cells in rows), fillvalue=""))

    def known(cells: Sequence[str]) -> int:
        return sum(bool(_keys(each) & set(names)) for each in cells)

    labels = max(range(len(columns)), key=lambda index: known(columns[index]), default=0)
    if columns and known(columns[labels]) > known(tables[0].names):
        units = [each for each in columns[labels + 1 : labels + 2] if any(map(is_unit, each))]
        points = columns[labels + 1 + len(units) :] or columns[:labels]
        return [
            Quantity(
                name,
                next((u[at] for u in units if is_unit(u[at])), None),
                [p[at] for p in points],
                [line] * len(points),
            )
            for at, (name, line) in enumerate(zip(columns[labels], lines, strict=True))
        ]
    if len(tables) > 1:
        raise Rejected("It holds more than one table. Leave only one engine's load points.")
    return [
        Quantity(name, tables[0].heading.unit(str(index)), cells, lines[1:])
        for index, (name, *cells) in enumerate(columns)
    ]


def _rows(table: Table) -> Iterator[tuple[int, list[str]]]:
    """Each with its line. What was taken for the header comes first."""
    if table.names:
        yield table.rows[LINE][0] - 1 if table.rows.height else 1, list(table.names)
    texts = pl.col(table.columns).cast(pl.String).str.strip_chars().fill_null("")
    for line, flaw, *cells in table.rows.select(LINE, FLAW, texts).rows():
        if flaw in (Problem.TOO_MANY_FIELDS, Problem.OPEN_QUOTE):
            raise Rejected("It has more fields than the others, or a quotation mark that does not close.", line)
        is_of_units = table.heading.units and any(is_unit(each.strip("[]()")) for each in cells)
        if not is_of_units and tuple(cells) != table.names:
            yield line, [from_cell(each) for each in cells]


def _refuse_slips(quantities: Sequence[Quantity], channels: Map, is_mapped: bool) -> None:
    """A test bed notes much that is not watched, so only what looks like a channel's name must be one."""
    names = {name for tags in channels.values() for tag in tags for name in _names(tag)}
    used = [key(each.name) for each in quantities if _keys(each.name) & names]
    for each in quantities:
        if used.count(key(each.name)) > 1:
            raise Rejected(f"It has more than one '{each.name}'.")
        if not is_mapped and re.fullmatch(r"\w+_\w+", each.name) and unit_of(each.name) and key(each.name) not in used:
            raise Rejected(f"'{each.name}' is not a channel of this engine.{did_you_mean(each.name, channels)}")


class _Values:
    def __init__(self, quantities: Sequence[Quantity], source: Source, decimal: str | None, engine: Engine) -> None:
        self.quantities = {name: each for each in quantities for name in _keys(each.name)}
        self.source, self.decimal, self.engine = source, decimal, engine

    def of(self, channels: Map) -> Iterator[pl.Series]:
        """A series for each channel that the table has."""
        present = {
            channel: found[0]
            for channel, tags in channels.items()
            if (found := [tag for tag in tags if _names(tag) <= self.quantities.keys()])
        }
        names = sorted({name for tag in present.values() for name in _names(tag)})
        cells = {name: split_units(pl.Series(name, self.quantities[name].cells, pl.String)) for name in names}
        lines = pl.Series(self.quantities[names[0]].lines)
        numbers = to_numbers(
            pl.DataFrame([text for text, _ in cells.values()]), lines, self.source.decimal, self.decimal
        )
        numbers = pl.DataFrame([each.scatter(sentinels_in(each, self.source.missing), None) for each in numbers])
        is_point = numbers.select(pl.any_horizontal(pl.col(_names(present[POWER])).is_not_null())).to_series()
        # A line without a power is a title or a remark, unless it has other figures.
        has_figures = numbers.select(pl.sum_horizontal(pl.all().is_not_null()) > 1).to_series()
        for at in (has_figures & ~is_point).arg_true().head(1):
            power = self.quantities[min(_names(present[POWER]))]
            raise Rejected(f"'{power.cells[at]}' is not a number, in '{power.name}'.", power.lines[at])
        if not is_point.any():
            raise Rejected("It has no load points.")
        for channel, tag in present.items():
            if tag.formula:
                values = numbers.rename(input_column).select(parse_formula(tag.formula).value).to_series()
                yield self._converted(channel, tag, values, None, None).filter(is_point)
                continue
            quantity, (text, units), values = self.quantities[key(tag.tag)], cells[key(tag.tag)], numbers[key(tag.tag)]
            if channel == MODE:
                yield as_modes(text, values, self.source.missing).alias(MODE).filter(is_point)
                continue
            for at in (is_text(text, values, self.source.missing) & is_point).arg_true().head(1):
                raise Rejected(f"'{text[at]}' is not a number, in '{quantity.name}'.", quantity.lines[at])
            yield self._converted(channel, tag, values, quantity, units).filter(is_point)

    def _converted(
        self, channel: str, tag: Tag, values: pl.Series, quantity: Quantity | None, units: pl.Series | None
    ) -> pl.Series:
        if channel == MODE:
            return as_modes(values, values).alias(MODE)
        usual = quantity and (quantity.unit or split_bracketed(quantity.name)[1])
        by_point = [usual] * len(values) if units is None else [each or usual for each in units]
        try:
            scales, offsets = zip(*(tag.conversion(channel, self.engine, each) for each in by_point), strict=True)
        except ValueError as error:
            raise Rejected(f"The unit of '{quantity.name if quantity else channel}' does not fit: {error}") from None
        # A test bed writes 0 for what it did not take.
        return (values.replace(0, None) * pl.Series(scales) + pl.Series(offsets)).alias(channel)

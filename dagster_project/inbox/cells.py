"""From a table's sound lines to each engine's values, with a reason for each cell that is no reading."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from math import isclose

import polars as pl

from watchkeeper.inbox.feeds import Feed, Feeds
from watchkeeper.inbox.formulas import input_column
from watchkeeper.inbox.layout import Layout, ValueColumns
from watchkeeper.inbox.numbers import as_modes, is_text, sentinels_in, split_units, to_numbers
from watchkeeper.inbox.quality import bad_codes, distinct
from watchkeeper.inbox.results import ENGINE, FILE, Findings
from watchkeeper.inbox.source import Source
from watchkeeper.inbox.table import LINE, Problem, Table
from watchkeeper.inbox.text import key, some
from watchkeeper.inbox.units import is_volt_ampere, split_bracketed, split_reference
from watchkeeper.transforms.channels import POWER

KEYS = [FILE, LINE, "ts"]
NO_UNIT = ("", "-")


@dataclass(frozen=True)
class Cells:
    """One tag's values on some lines, null where there is no reading."""

    name: str  # as the file writes it
    values: pl.Series
    faults: dict[Problem, pl.Series]  # the positions of the cells that were set aside, by reason
    units: pl.Series | str | None  # as the file gives them: for each cell, or for all
    bad_codes: Collection[str] = ()
    words: pl.Series | None = None  # the same cells as modes, in a table that may give one


class CellReader:
    """Reads the values of one table."""

    def __init__(self, table: Table, layout: Layout, source: Source, feeds: Feeds, findings: Findings) -> None:
        self.table, self.layout, self.source, self.feeds, self.findings = table, layout, source, feeds, findings

    def pieces(self, rows: pl.DataFrame, tags: Mapping[str, Collection[str]]) -> Iterator[tuple[str, pl.DataFrame]]:
        """An engine's id, and some of its lines: their keys, and a column for each feed or formula's tag in them.

        `tags` gives, for each tag as a long table writes it, the keys by which the map knows it.
        """
        layout = self.layout
        codes = {each.quality: distinct(rows[each.quality]) for each in layout.values if each.quality}
        present = {*layout.wide, *(each for keys in tags.values() for each in keys)}
        worded = [tag for tag in present if any(feed.takes_words for feed in self.feeds[tag])]
        rows = self._with_numbers(rows, {(layout.long or layout.wide[tag]).value for tag in worded})
        splits = [name for name in (ENGINE if layout.engine else None, layout.tag) if name]
        for own in rows.partition_by(splits) if splits else [rows]:
            if layout.long and layout.tag:
                written = own[layout.tag][0]
                by_tag = dict.fromkeys(tags[written], self._cells(own, written, layout.long, codes))
            else:
                by_tag = {
                    tag: self._cells(own, self._name(tag), columns, codes) for tag, columns in layout.wide.items()
                }
            lines = own.select(KEYS)
            by_engine: dict[str, dict[str, pl.Series]] = {}
            for tag, cells in by_tag.items():
                for feed in self.feeds[tag]:
                    if feed.unless not in present and (not layout.engine or own[ENGINE][0] == feed.engine_id):
                        column = input_column(tag) if feed.formula else feed.column
                        by_engine.setdefault(feed.engine_id, {})[column] = self._fed(cells, feed, lines).alias(column)
            if not by_engine:  # a tag that only other engines use
                self.findings.set_aside(own, Problem.UNMAPPED_TAG)
            for engine_id, columns in by_engine.items():
                yield engine_id, lines.hstack(list(columns.values()))

    def _name(self, tag: str) -> str:
        column = int(self.layout.wide[tag].value)
        return self.table.names[column] if self.table.names else tag

    def _with_numbers(self, rows: pl.DataFrame, worded: Collection[str]) -> pl.DataFrame:
        """The columns of values as numbers, each perhaps with its cells' units, and a mark on those that are text."""
        texts, added = [], []
        for columns in self.layout.values:
            cells = rows[columns.value]
            text, units = split_units(cells if cells.dtype.is_numeric() else cells.cast(pl.String))
            texts.append(text)
            if columns.unit:
                beside = rows[columns.unit].cast(pl.String).str.strip_chars(" []")
                units = beside if units is None else units.fill_null(beside)
            if units is not None:
                added.append(units.alias(f"unit {columns.value}"))
        numbers = to_numbers(pl.DataFrame(texts), rows[LINE], self.source.decimal, self.table.decimal)
        for text in texts:
            if text.dtype == pl.String and text.count() > numbers[text.name].count():
                added.append(is_text(text, numbers[text.name], self.source.missing).alias(f"text {text.name}"))
        added += [as_modes(rows[name], numbers[name], self.source.missing).alias(f"words {name}") for name in worded]
        needed = [
            ENGINE if self.layout.engine else None,
            self.layout.tag,
            *(each.quality for each in self.layout.values),
        ]
        return rows.select(*KEYS, *dict.fromkeys(filter(None, needed)), *numbers, *added)

    def _cells(self, rows: pl.DataFrame, name: str, columns: ValueColumns, codes: Mapping[str, list[str]]) -> Cells:
        values, listed = rows[columns.value], self.table.listed.get(name)
        faults = {Problem.SENTINEL: sentinels_in(values, self.source.missing)}
        values = _without(values, faults[Problem.SENTINEL])
        if f"text {columns.value}" in rows.columns:
            faults[Problem.NOT_A_NUMBER] = rows[f"text {columns.value}"].arg_true()
        words = rows.get_column(f"words {columns.value}", default=None)
        seen: list[str] = []
        coding = listed.quality_coding if listed else None
        if columns.quality and (bad := bad_codes(codes[columns.quality], self.source.good_quality, coding)):
            quality = rows[columns.quality].cast(pl.String)
            at = faults[Problem.BAD_QUALITY] = (quality.is_in(bad) & values.is_not_null()).arg_true()
            values, seen = _without(values, at), distinct(quality.gather(at))
            words = None if words is None else _without(words, quality.is_in(bad).arg_true())
        unit = listed.unit if listed else self.table.heading.unit(columns.value)
        if f"unit {columns.value}" in rows.columns:
            return Cells(name, values, faults, rows[f"unit {columns.value}"].fill_null(unit or ""), seen, words)
        return Cells(name, values, faults, unit, seen, words)

    def _fed(self, cells: Cells, feed: Feed, lines: pl.DataFrame) -> pl.Series:
        """The values in the channel's standard unit, or as they stand for a formula. Faults are counted."""
        if feed.takes_words and cells.words is not None:
            return lines.select(pl.when(feed.in_force).then(cells.words)).to_series()
        if feed.is_dated and not feed.formula:
            in_force = lines.select(feed.in_force).to_series()
            cells = replace(cells, values=cells.values.set(~in_force, None))
        if not cells.values.count():
            values = cells.values
        elif feed.formula:
            self._check_formula_units(cells, feed)
            values = cells.values
        else:
            values = self._converted(cells, feed)
        faults = dict(cells.faults)
        if values.count() < cells.values.count():
            faults[Problem.UNKNOWN_UNIT] = (values.is_null() & cells.values.is_not_null()).arg_true()
        for problem, at in faults.items():
            if len(at):
                faulty = lines[at].filter(feed.in_force) if feed.is_dated else lines[at]
                self.findings.set_aside(faulty, problem, feed.engine_id, feed.channel)
        self.findings.bad_codes.update(cells.bad_codes)
        return values

    def _converted(self, cells: Cells, feed: Feed) -> pl.Series:
        conversions, named = {}, _unit_in_name(cells.name, feed)
        for unit in _units_of(cells):
            file_unit = named if unit in NO_UNIT else unit
            try:
                conversions[unit] = feed.conversion(file_unit)
            except ValueError as error:
                cause, _, advice = str(error).partition(". ")
                advice = advice if is_volt_ampere(file_unit or "") else "State it in the map"
                self.findings.remark(f"The unit of '{cells.name}' does not fit: {cause}. {advice}.")
            if feed.entry.unit and (is_volt_ampere(unit) or _differ(unit, feed.entry.unit, feed)):
                self.findings.remark(
                    f"The file gives '{cells.name}' in {unit}, and the map in {feed.entry.unit}, which was used."
                )
        by_unit = {
            unit: cells.values if (scale, offset) == (1, 0) else (cells.values * scale + offset).round(9)
            for unit, (scale, offset) in conversions.items()
        }
        if not isinstance(cells.units, pl.Series):
            return by_unit.popitem()[1] if by_unit else cells.values.clear(len(cells.values))
        values = cells.values.clear(len(cells.values))
        for unit, converted in by_unit.items():
            values = converted.zip_with(cells.units == unit, values)
        return values

    def _check_formula_units(self, cells: Cells, feed: Feed) -> None:
        """A formula takes numbers as they stand, which is wrong if their unit changes, or was overlooked."""
        units = [unit for unit in _units_of(cells) if unit not in NO_UNIT]
        if len(units) > 1:
            self.findings.remark(f"'{cells.name}' is in {some(units)} by turns, which its formula cannot follow.")
        elif units and not feed.entry.unit and _differ(units[0], None, feed):
            self.findings.remark(
                f"The file gives '{cells.name}' in {units[0]}. State the unit of the formula for {feed.channel}."
            )


def _without(values: pl.Series, at: pl.Series) -> pl.Series:
    return values.clone().scatter(at, None) if len(at) else values


def _units_of(cells: Cells) -> list[str]:
    if isinstance(cells.units, pl.Series):
        return distinct(cells.units.filter(cells.values.is_not_null()))
    return [cells.units or ""]


def _unit_in_name(tag: str, feed: Feed) -> str | None:
    """Brackets hold other things too, so only a unit that fits the channel counts. PS may be the port side.

    The exception is a power tag that ends in kVA or the like, whose values must not pass for kW.
    """
    _, unit = split_bracketed(tag)
    last_word = unit or re.split(r"[\s_.]", tag.strip())[-1]
    if feed.channel == POWER and is_volt_ampere(last_word):
        return last_word
    if unit and not feed.entry.unit and key(unit) != "ps":
        with suppress(ValueError):
            feed.conversion(unit)
            return unit
    return None


def _differ(unit: str, other: str | None, feed: Feed) -> bool:
    """Whether both units fit the channel, but not in the same way. None is the standard unit."""
    with suppress(ValueError):
        unstated = replace(feed, entry=feed.entry.model_copy(update={"unit": None}))
        one, two = (unstated.conversion(each and split_reference(each)[0]) for each in (unit, other))
        return unit not in NO_UNIT and not all(map(isclose, one, two, strict=False))
    return False

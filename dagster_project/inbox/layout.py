"""What each column is for, and where the tags are: across the header, down a column, or in the file's name."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

import polars as pl

from watchkeeper.errors import did_you_mean
from watchkeeper.inbox import iso19848
from watchkeeper.inbox.headers import UNIT_NAMES, is_time
from watchkeeper.inbox.limits import Rejected
from watchkeeper.inbox.quality import code, distinct, holds_quality
from watchkeeper.inbox.source import Source
from watchkeeper.inbox.table import Table
from watchkeeper.inbox.text import key, some
from watchkeeper.inbox.time_columns import TIME_NAMES, WATCH_NAMES, Columns, time_columns, timed_parts, with_clock
from watchkeeper.inbox.units import is_unit

TAG_NAMES = ("tag", "tagname", "tag name", "tag id", "channel", "signal", "sensor", "variable", "parameter", "name")
# Historians keep each data type in a column of its own, such as `floatvalue`, `value_int` or `dbl_v`.
_NUMBER_TYPES = ("float", "double", "dbl", "real", "decimal", "numeric", "number", "num", "int", "integer", "long")
TYPED_VALUE_NAMES = tuple(
    pattern.format(number_type)
    for number_type in _NUMBER_TYPES
    for pattern in ("{}value", "{} value", "value{}", "value {}", "{}val", "{} val", "val {}", "{} v")
)
VALUE_NAMES = ("value", "val", "reading", *TYPED_VALUE_NAMES)
# In order of preference: a ship keeps its IMO number when its name or flag changes.
VESSEL_NAMES = tuple(
    f"{subject}{suffix}"
    for subject in ("imo", "mmsi", "call sign", "callsign", "vessel", "ship", "hull")
    for suffix in (" imo", " number", "number", " no", " no.", "no", " nr", " id", "id", " code", "", " name", "name")
)
QUALITY_NAMES = ("quality", "quality code", "qualitycode", "qual", "dataintegrity", "data integrity")
# These may be about something else.
STATUS_NAMES = ("status", "status code", "statuscode", "data quality", "opc quality", "quality flag", "quality id")
QUALITY_SAMPLE_SIZE = 100


@dataclass(frozen=True)
class ValueColumns:
    """A column of values, and those that say how to take each of them."""

    value: str
    unit: str | None = None
    quality: str | None = None
    fallbacks: tuple[str, ...] = ()  # where `value` is empty, the first of these that is not


@dataclass(frozen=True)
class Layout:
    """Columns are named by position, as in `Table.rows`."""

    time: Columns
    wide: Mapping[str, ValueColumns] = field(default_factory=dict)  # by the key of a tag
    tag: str | None = None  # in a long table
    long: ValueColumns | None = None
    engine: str | None = None
    vessel: str | None = None

    @property
    def values(self) -> list[ValueColumns]:
        return [self.long] if self.long else list(self.wide.values())

    @property
    def columns(self) -> list[str]:
        about_values = (name for each in self.values for name in (each.value, *each.fallbacks, each.unit, each.quality))
        columns = (*self.time, self.tag, self.engine, self.vessel, *about_values)
        return list(dict.fromkeys(name for name in columns if name))


def structural_names(source: Source) -> set[str]:
    """The keys of the columns that are no tags."""
    stated = (*source.timestamp, source.tag_column, *source.value_column, source.engine_column, source.quality_column)
    usual = (*(name for names in TIME_NAMES for name in names), *TAG_NAMES, *VALUE_NAMES)
    return {key(name) for name in (*stated, *usual, *UNIT_NAMES, *QUALITY_NAMES, *STATUS_NAMES) if name}


def is_context_column(name: str) -> bool:
    """Whether a column may tell the ship, the watch or further values. Titles have such words too, unlike tags."""
    return key(name) in (*VESSEL_NAMES, *WATCH_NAMES) or "value" in key(name)


def companion_names(tags: Collection[str]) -> set[str]:
    """The keys of columns such as `RPM quality`."""
    return {
        f"{tag}{gap}{name}" for tag in tags for gap in " ." for name in (*UNIT_NAMES, *QUALITY_NAMES, *STATUS_NAMES)
    }


def find_layouts(table: Table, source: Source, tags: Collection[str]) -> list[Layout]:
    """One layout, or one for each time column where tags have their own. `tags` holds the mapped tags' keys."""
    if table.is_package:
        if source.engine_column:
            raise Rejected("The source states an `engine_column`, which an ISO 19848 package does not have.")
        return [Layout((iso19848.TIME,), tag=iso19848.TAG, long=ValueColumns(iso19848.VALUE, None, iso19848.QUALITY))]
    if not table.names:
        layouts = [_without_header(table, source, tags)]
    else:
        parts = timed_parts(table, time_columns(table, source, tags), tags)
        layouts = [_Header(table, source, tags, time, extent).layout() for time, extent in parts]
    if not any(layout.values for layout in layouts):
        taken = {column for layout in layouts for column in layout.columns}
        others = [name for index, name in enumerate(table.names) if name and str(index) not in taken]
        # Where each tag has a file, most are for tags that nobody needs.
        if not source.channels or len(set(map(key, others)) - structural_names(source) - set(VESSEL_NAMES)) > 1:
            raise Rejected(no_tags_message(others))
        return layouts[:1]
    layouts = [layout for layout in layouts if layout.values]
    if source.good_quality and not any(each.quality for layout in layouts for each in layout.values):
        raise Rejected("The source states good_quality, but the file has no quality column. Set its `quality_column`.")
    return layouts


class _Header:
    """The columns that share one time."""

    def __init__(self, table: Table, source: Source, tags: Collection[str], time: Columns, extent: range) -> None:
        self.table, self.source, self.tags, self.time = table, source, tags, time
        self.keys = {str(index): key(table.names[index]) for index in extent if str(index) not in time}
        self.free = {name: column for column, name in reversed(self.keys.items()) if name and name not in tags}

    def layout(self) -> Layout:
        source, engine = self.source, self._stated("engine_column", self.source.engine_column)
        self.free.pop(self.keys.pop(engine or "", ""), None)
        vessel = self._named(*VESSEL_NAMES)
        wide = self._wide()
        if wide and not self._named(source.tag_column or ""):
            return Layout(self.time, wide, engine=engine, vessel=vessel)

        tag = self._stated("tag_column", source.tag_column) or self._named(*TAG_NAMES)
        values = self._find_value_columns()
        quality = self._quality(alone=True)
        taken = (tag, *values, quality, vessel)
        others = [column for column, name in self.keys.items() if name and column not in taken]
        unit = unit_column(self.table, [column for column in others if self.keys[column] not in STATUS_NAMES])
        others = [column for column in others if column != unit and column in self.table.columns]
        if not tag and len(others) == (1 if values else 2) and _names_tags(self.table, others[0], self.tags):
            tag = others.pop(0)
        if not values and len(others) == 1:
            values = [others.pop()]
        if values:
            quality = quality or next((column for column in others if self._is_mostly_good(column)), None)
            value_columns = ValueColumns(values[0], unit, quality, tuple(values[1:]))
            if tag:
                return Layout(self.time, tag=tag, long=value_columns, engine=engine, vessel=vessel)
            if named := tag_in_name(self.table.path, self.tags):
                return Layout(self.time, {named: value_columns}, engine=engine, vessel=vessel)
        return Layout(self.time, engine=engine)

    def _find_value_columns(self) -> list[str]:
        """Return the stated or usual value column, followed by those that hold the other numeric types."""
        stated = [self._stated("value_column", name) for name in self.source.value_column]
        columns = [column for column in stated or [self._named(*VALUE_NAMES)] if column]
        if len(columns) == 1 and self.keys.get(columns[0]) in VALUE_NAMES:
            columns += filter(None, map(self._named, TYPED_VALUE_NAMES))
        return list(dict.fromkeys(columns))

    def _is_mostly_good(self, column: str) -> bool:
        """Whether a column with an unknown name holds quality codes: most of its first cells are `192` or `Good`."""
        cells = self.table.rows[column].head(QUALITY_SAMPLE_SIZE).cast(pl.String).drop_nulls()
        return 2 * sum(holds_quality([cell]) for cell in cells) > len(cells)

    def _wide(self) -> dict[str, ValueColumns]:
        columns: dict[str, str] = {}
        for column, name in self.keys.items():
            if name in columns:
                raise Rejected(f"The header has more than one column '{self.table.names[int(column)]}'.")
            if name in self.tags:
                columns[name] = column
        if not columns or not (self.free or self.source.quality_column):
            return {tag: ValueColumns(column) for tag, column in columns.items()}
        quality = self._quality(alone=len(columns) == 1)
        unit = self._named(*UNIT_NAMES) if len(columns) == 1 else None
        unit = unit and unit_column(self.table, [unit])
        wide = {}
        for tag, column in columns.items():
            own_unit, own_quality = self._beside(column, UNIT_NAMES), self._beside(column, QUALITY_NAMES)
            status = self._beside(column, STATUS_NAMES)
            if status and self._shows_quality(status):
                own_quality = own_quality or status
            wide[tag] = ValueColumns(column, own_unit or unit, own_quality or quality)
        return wide

    def _named(self, *names: str) -> str | None:
        return next((self.free[name] for name in map(key, names) if name in self.free), None)

    def _stated(self, setting: str, name: str | None) -> str | None:
        if name is None:
            return None
        keys = [key(each) for each in self.table.names]
        if key(name) not in keys:
            hint = did_you_mean(name, self.table.names)
            raise Rejected(f"The header has no column '{name}', which is the source's `{setting}`.{hint}")
        return self._named(name) or str(keys.index(key(name)))

    def _beside(self, column: str, names: Sequence[str]) -> str | None:
        """A tag's own column of that kind, among the two after it: `RPM quality`, or one of several `quality`."""
        for after in (str(int(column) + 1), str(int(column) + 2)):
            name = self.keys.get(after)
            if name is None or name in self.tags or after not in self.table.rows.columns:
                return None
            if name in names and list(self.keys.values()).count(name) > 1:
                return after
            if name.startswith(self.keys[column]) and name[len(self.keys[column]) + 1 :] in names:
                return after
        return None

    def _quality(self, alone: bool) -> str | None:
        """The column that judges all the values of its line. Beside several tags, even `quality` is vague."""
        if stated := self._stated("quality_column", self.source.quality_column):
            return stated
        if alone and (named := self._named(*QUALITY_NAMES)):
            return named
        vague = self._named(*QUALITY_NAMES, *STATUS_NAMES)
        if vague and list(self.keys.values()).count(self.keys[vague]) == 1 and self._shows_quality(vague):
            return vague
        return None

    def _shows_quality(self, column: str) -> bool:
        cells = distinct(self.table.rows[column])
        return holds_quality(cells) or bool(set(map(code, cells)) & set(map(code, self.source.good_quality)))


def _without_header(table: Table, source: Source, tags: Collection[str]) -> Layout:
    """Time, tag, value and perhaps unit and quality, in any order. The tag may be in the file's name instead."""
    columns = [column for column in table.columns if table.rows[column].count()]
    first = [str(table.rows[column].first(ignore_nulls=True)) for column in columns]
    unreadable = Rejected(f"No header was found. {no_tags_message(first)}", 1)
    if not 2 <= len(columns) <= 6:
        raise unreadable
    tag = next((column for column in columns[:-1] if _names_tags(table, column, tags)), None)
    if source.engine_column or source.quality_column:
        raise Rejected("The source names its engine_column or quality_column, but the file has no header.", 1)
    timed = [column for column, cell in zip(columns, first, strict=True) if column != tag and is_time(cell)]
    rest = [column for column in columns if column != tag]
    time = with_clock(table, (timed or rest)[0], rest)
    rest = [column for column in rest if column not in time]
    unit = unit_column(table, rest)
    rest = [column for column in rest if column != unit]
    if not 1 <= len(rest) <= 2:
        raise unreadable
    values = ValueColumns(rest[0], unit, rest[1] if len(rest) == 2 else None)
    if tag:
        return Layout(time, tag=tag, long=values)
    if values.quality and not (source.good_quality or holds_quality(distinct(table.rows[values.quality]))):
        raise unreadable  # it may as well be a second tag
    if named := tag_in_name(table.path, tags):
        return Layout(time, {named: values})
    if not source.channels:
        raise unreadable
    return Layout(time)


def unit_column(table: Table, columns: Sequence[str]) -> str | None:
    """One that is named so and holds any unit, or else holds mostly units. Without a header, a fair share will do."""
    for column in columns:
        if column in table.rows.columns and table.rows[column].dtype == pl.String:
            is_named = bool(table.names) and key(table.names[int(column)]) in UNIT_NAMES
            cells = [
                cell for cell in table.rows[column][: None if is_named else 2000].drop_nulls().unique() if cell.strip()
            ]
            count = sum(map(is_unit, cells))
            if count and (is_named or count > len(cells) / (2 if table.names else 4)):
                return column
    return None


def _names_tags(table: Table, column: str, tags: Collection[str]) -> bool:
    cells = table.rows[column]
    if is_time(str(cells.first(ignore_nulls=True))):
        return False
    return any(key(name) in tags for name in cells.drop_nulls().unique().head(20_000).cast(pl.String))


def tag_in_name(path: PurePath, tags: Collection[str]) -> str | None:
    """The longest tag that stands as whole words in the file's name, or else its folder's."""
    for name in (path.name, path.parent.name):
        found = [tag for tag in tags if re.search(rf"(?<![^\W_]){re.escape(tag)}(?![^\W_])", key(name))]
        if found:
            return max(found, key=lambda tag: (len(tag), tag))
    return None


def no_tags_message(found: Collection[str]) -> str:
    return (
        f"None of its tags ({some(found)}) is in the map. `watchkeeper init DIR --sample FILE` drafts a source for it."
    )

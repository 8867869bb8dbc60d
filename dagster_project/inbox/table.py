"""A file's rows under their column names, whatever its format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import PurePath

import polars as pl

from watchkeeper.inbox.channel_lists import ChannelList, ListedChannel, ListVersion
from watchkeeper.inbox.headers import Heading, Known, is_time
from watchkeeper.inbox.limits import Room

LINE, FLAW = "line", "flaw"  # beside the file's own columns, which are named by position: "0", "1" and so on
NO_FLAW = pl.lit(None, pl.String).alias(FLAW)
NARROW = 8  # a table with no more columns may be a long one, in which any column can matter


class Problem(StrEnum):
    """Why a line or a cell was set aside, as `data_quality` names it."""

    NOT_A_READING = "not_a_reading"
    BAD_TIME = "bad_time"
    TOO_MANY_FIELDS = "too_many_fields"
    TOO_FEW_FIELDS = "too_few_fields"
    OPEN_QUOTE = "open_quote"
    CUT_SHORT = "cut_short"
    FUTURE_TIME = "future_time"
    CLOCK_RESET = "clock_reset"
    UNKNOWN_ENGINE = "unknown_engine"
    UNMAPPED_TAG = "unmapped_tag"
    NO_VALUES = "no_values"
    REPEATED_TIME = "repeated_time"
    SENTINEL = "sentinel"
    NOT_A_NUMBER = "not_a_number"
    BAD_QUALITY = "bad_quality"
    UNKNOWN_UNIT = "unknown_unit"
    INCOMPLETE_FORMULA = "incomplete_formula"

    def where(self, condition: pl.Expr | pl.Series) -> pl.Expr:
        return pl.when(condition).then(pl.lit(self.value))


def flag_label_lines(rows: pl.DataFrame, last_line: int) -> pl.DataFrame:
    """Mark the rows up to line number `last_line`, which belong to the heading, as no readings."""
    return rows.with_columns(pl.coalesce(Problem.NOT_A_READING.where(pl.col(LINE) <= last_line), FLAW).alias(FLAW))


@dataclass(frozen=True)
class Request:
    """What is sought in a file."""

    room: Room
    known: Known  # the names by which a header is recognised, and whose columns are read
    numeric: Known = lambda name: False  # those whose columns hold readings
    context: Known = lambda name: False  # further columns to read, by which no header is recognised
    decimal: str | None = None
    ragged: bool = False  # lines may leave out their last fields
    every_column: bool = False

    def columns(self, names: Sequence[str], first_row: Sequence[str]) -> list[int]:
        """The positions worth reading. A column of times may be the time column under any name."""
        width = len(names) or len(first_row)
        if self.every_column or width <= NARROW or not names:
            return list(range(width))
        timed = {index for index, cell in enumerate(first_row) if is_time(cell)}
        return [index for index, name in enumerate(names) if self.known(name) or self.context(name) or index in timed]


@dataclass(frozen=True)
class Table:
    heading: Heading
    rows: pl.DataFrame
    decimal: str | None = None  # the mark that is usual in its format
    description: str = ""
    path: PurePath = field(default_factory=PurePath)  # of its file, which may lie in an archive
    is_workbook: bool = False
    counts_from_1904: bool = False  # as some workbooks count their days
    is_package: bool = False  # of ISO 19848, whose columns are fixed
    list_version: ListVersion | None = None  # the channel list that a package names
    listed: Mapping[str, ListedChannel] = field(default_factory=dict)  # that list's entries, by the package's ids

    @property
    def names(self) -> tuple[str, ...]:
        return self.heading.names

    @property
    def columns(self) -> list[str]:
        """The file's own columns, of those that were read."""
        return [name for name in self.rows.columns if name.isdigit()]


@dataclass
class Contents:
    """All that one file holds."""

    tables: list[Table] = field(default_factory=list)
    channel_lists: list[ChannelList] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # on parts that could not be read

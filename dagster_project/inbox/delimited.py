"""CSV and TSV as loggers and spreadsheets write them."""

import io
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice

import polars as pl

from watchkeeper.inbox import irregular
from watchkeeper.inbox.headers import (
    TIME_CELL,
    Heading,
    Known,
    Row,
    count_label_lines,
    find_header,
    heading_at,
    is_number,
    is_reading,
    is_time,
    readings_above,
)
from watchkeeper.inbox.irregular import TAIL_LINES, TEXT, cells_of
from watchkeeper.inbox.limits import HEAD_LINES, require_width
from watchkeeper.inbox.table import FLAW, LINE, Contents, Problem, Request, Table, flag_label_lines

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}  # a comma may be a decimal one, so last
HEAD_BYTES = 1_000_000


def read_delimited(data: bytes, request: Request) -> Contents:
    data = data.removesuffix(b"\x1a")  # as DOS ends a file
    if b"\n" not in data[:HEAD_BYTES]:
        data = data.replace(b"\r", b"\n")
    raw = list(islice(io.BytesIO(data), 2 * HEAD_LINES))
    head = [line[:HEAD_BYTES].decode(errors="replace").strip("\r\n\0") for line in raw]
    separator = _separator(head[:HEAD_LINES], request.known)
    header, _ = find_header((cells_of(line, separator) for line in head[:HEAD_LINES]), request.known)
    skip = 0 if header is None else header + 1
    top = [cells_of(line, separator) for line in head[:skip]]
    for line in head[skip:]:  # down to the first line with a time
        top.append(cells_of(line, separator))
        if any(map(is_time, top[-1])):
            break
    heading = Heading() if header is None else heading_at(top, header)
    remarks = [] if header is None else readings_above(top, header)
    where = "no header" if header is None else f"header on line {header + 1}"
    table = Table(
        heading, pl.DataFrame(), "." if separator == "," else None, f"text with {SEPARATORS[separator]}, {where}"
    )

    first = skip + (count_label_lines(top, skip - 1) if heading.units else 0)
    start = sum(map(len, raw[:first]))
    if first < len(top) and (count := _regular_lines(data, start, head[first], separator)):
        rows = _regular_rows(data, first, count, top[first], separator, heading, request)
        if rows is not None:
            if first > skip:
                lines = pl.DataFrame({LINE: range(skip + 1, first + 1), FLAW: Problem.NOT_A_READING.value})
                rows = pl.concat([rows.clear(), lines.cast({LINE: pl.UInt32}), rows], how="diagonal")
            return Contents([replace(table, rows=rows)], remarks=remarks)

    request.room.take_cells(data.count(b"\n"), 1)
    tables = [
        replace(table, heading=own, rows=_irregular_rows(lines, separator, own, request))
        for own, lines in irregular.sections(data, skip, separator, heading, request.known)
    ]
    tables[0] = replace(tables[0], rows=flag_label_lines(tables[0].rows, first))
    return Contents(tables, remarks=remarks)


def _separator(lines: Sequence[str], known: Known) -> str:
    """The one that gives the best header. Without a header, the first that divides most of the last lines."""
    text = "".join(lines)
    present = [separator for separator in SEPARATORS if separator in text] or [","]
    if len(present) == 1:
        return present[0]
    names = {each: find_header((cells_of(line, each) for line in lines if each in line), known)[1] for each in present}
    if max(names.values()) > 1:
        return max(names, key=lambda each: names[each])
    sample = [line for line in lines if line.strip()][-5:]
    for separator in present:
        if 2 * sum(len(cells_of(line, separator)) > 1 for line in sample) > len(sample):
            return separator
    return max(present, key=text.count)


def _regular_lines(data: bytes, start: int, first: str, separator: str) -> int:
    """How many lines follow `start`, if all are whole and have the first's separators and quotes. Otherwise 0."""
    others = _all_but_marks(separator)
    shapes = data.translate(None, others)[len(data[:start].translate(None, others)) :]
    if not data.endswith(b"\n"):
        tail = data[max(start, len(data) - HEAD_BYTES) :].decode(errors="replace").splitlines()[-TAIL_LINES:]
        if irregular.ends_early(tail, separator):
            return 0
        shapes += b"\n"
    shape = shapes[: shapes.index(b"\n") + 1]
    count = len(shapes) // len(shape)
    well_quoted = '"' not in first or re.fullmatch(irregular.well_quoted(separator), first)
    return count if well_quoted and b"\0" not in shape and shapes == shape * count else 0


@cache
def _all_but_marks(separator: str) -> bytes:
    return bytes(set(range(256)).difference(f'{separator}"\n\0'.encode()))


def _regular_rows(
    data: bytes, skip: int, count: int, first: Row, separator: str, heading: Heading, request: Request
) -> pl.DataFrame | None:
    """All the lines in one call, or None if they need a closer look."""
    names = heading.names
    if names and (len(first) < len(names) or any(map(is_number, names))):
        return None
    width = len(names) or len(first)
    columns = request.columns(names, first)
    request.room.take_cells(count, len(columns))
    if len(first) > width:
        columns.append(width)
    try:
        rows = _parsed(data, separator, heading, width, columns, request, skip)
    except pl.exceptions.ComputeError:  # text follows a closing quotation mark
        return None
    # A new header would have words where the first line has numbers, and no time where it has one.
    if names and pl.Float64 not in rows.dtypes:
        column = next((str(index) for index in columns if is_time(first[index])), None)
        if column is None or not rows[column].str.contains(rf"^\s*(?:{TIME_CELL})").all(ignore_nulls=False):
            return None
    rows = rows.with_row_index(LINE, skip + 1)
    return _with_flaws(rows, width, pl.Series(FLAW, dtype=pl.String).clear(rows.height))


def _irregular_rows(lines: pl.DataFrame, separator: str, heading: Heading, request: Request) -> pl.DataFrame:
    sample = [cells_of(line, separator) for line in lines[TEXT].head(HEAD_LINES)]
    readings = [row for row in sample if is_reading(row)] or sample or [[]]
    first = readings[0] if heading.names else sorted(readings, key=len)[len(readings) // 2]
    width = len(heading.names) or len(first)
    columns = request.columns(heading.names, first)
    request.room.take_cells(lines.height, len(columns))
    lines = irregular.with_quotes_mended(lines, separator, width)
    mapped = [index for index, name in enumerate(heading.names) if request.numeric(name)]
    flaws = irregular.width_flaws(lines[TEXT], separator, width, max(mapped, default=0), request.ragged)
    lines.select(TEXT).write_csv(text := io.BytesIO(), include_header=False, quote_style="never")
    rows = _parsed(text.getvalue(), separator, heading, width, [*columns, width], request)
    return _with_flaws(rows.insert_column(0, lines[LINE]), width, lines[FLAW].fill_null(flaws))


def _parsed(
    data: bytes, separator: str, heading: Heading, width: int, columns: list[int], request: Request, skip: int = 0
) -> pl.DataFrame:
    """The columns of readings as numbers if they all are, and everything else as text."""
    require_width(width)

    def read(floats: Collection[int]) -> pl.DataFrame:
        count = max(width, columns[-1] + 1)
        return pl.read_csv(
            data,
            separator=separator,
            has_header=False,
            skip_lines=skip,
            schema={str(index): pl.Float64 if index in floats else pl.String for index in range(count)},
            columns=columns if len(columns) < count else None,
            quote_char='"' if b'"' in data else None,  # which is quicker
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
        )

    # Between other separators, 1.234 may be a thousand, which only the whole column can show.
    if request.decimal == "." or (request.decimal is None and separator == ","):
        with suppress(pl.exceptions.ComputeError):
            return read({index for index, name in enumerate(heading.names) if request.numeric(name)})
    return read(())


def _with_flaws(rows: pl.DataFrame, width: int, flaws: pl.Series) -> pl.DataFrame:
    """Anything in the column after the header's last shows that a line's values have slipped."""
    if str(width) in rows.columns:
        slipped = Problem.TOO_MANY_FIELDS.where(rows.drop_in_place(str(width)).str.strip_chars() != "")
        flaws = pl.select(pl.coalesce(pl.lit(flaws), slipped)).to_series()
    return rows.insert_column(rows.width, flaws.alias(FLAW))

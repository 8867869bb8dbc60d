"""Workbooks. fastexcel gives the values, and the sheets' own XML says what it leaves out: extent and percent signs."""

import re
import zipfile
from dataclasses import replace
from itertools import pairwise
from pathlib import PurePosixPath
from string import ascii_uppercase
from xml.etree import ElementTree

import fastexcel
import polars as pl

from watchkeeper.inbox.headers import (
    NUMBER_CELL,
    TIME_CELL,
    Heading,
    Row,
    count_label_lines,
    find_header,
    heading_at,
    is_number,
    is_reading,
    is_time,
    later_headings,
    readings_above,
)
from watchkeeper.inbox.limits import HEAD_LINES, MOST_SHEET_CELLS, Rejected, require_width
from watchkeeper.inbox.numbers import EITHER_MARK, unmistakable
from watchkeeper.inbox.table import LINE, NO_FLAW, Contents, Request, Table, flag_label_lines

WORKBOOK = "xl/workbook.xml"
PERCENT_FORMATS = {"9", "10"}  # built into every workbook: 0% and 0.00%
SHEET_CELL_BYTES = 64  # fastexcel's reader keeps this much for each cell in a sheet's extent, empty or not


def read_workbook(data: bytes, archive: zipfile.ZipFile, request: Request) -> Contents:
    """A table for each sheet with a header. Without any, the first sheet is read as it stands."""
    book, percent_styles = fastexcel.read_excel(data), _percent_styles(archive)
    grids = {}
    for name, member in _sheets(archive).items():
        xml = pl.Series([archive.read(member)]).cast(pl.String)
        _require_extent(name, xml, request)
        percentages = _percentages(xml, percent_styles)
        del xml
        if (grid := _grid(book, name, percentages, request)).width:
            grids[name] = grid
    if not grids:
        raise Rejected("It is empty.")

    heads = {name: _rows(grid.head(HEAD_LINES)) for name, grid in grids.items()}
    headers = {name: find_header(head, request.known) for name, head in heads.items()}
    best = max(headers, key=lambda name: headers[name][1])
    contents = Contents()
    for name, (header, count) in headers.items():
        head = heads[name]
        timed = sum(any(map(is_time, row)) for row in head)
        has_tag = header is not None and any(map(request.numeric, head[header]))
        if count > 1 or name == best or (has_tag and timed):
            contents.tables += _tables(name, grids[name], head, header, request)
            contents.remarks += [] if header is None else readings_above(head, header)
        elif header is None and 2 * timed > len(head) and grids[name].width == grids[best].width:
            contents.remarks.append(f"Sheet '{name}' looks like more readings, but was not read: it has no header.")
    if any(each.get("date1904") in ("1", "true") for each in _xml(archive, WORKBOOK).findall("{*}workbookPr")):
        contents.tables = [replace(table, counts_from_1904=True) for table in contents.tables]
    return contents


def _tables(name: str, grid: pl.DataFrame, head: list[Row], header: int | None, request: Request) -> list[Table]:
    skip = 0 if header is None else header + 1
    starts = [(0, Heading() if header is None else heading_at(head, header))]
    body = grid.slice(skip)
    if header is not None:
        reading = TIME_CELL if any(map(is_number, head[header])) else f"{TIME_CELL}|{NUMBER_CELL}$"
        wordy = body.with_row_index().filter(pl.any_horizontal(pl.exclude("index").is_not_null()))
        for column in body.columns:
            wordy = wordy.filter(~pl.col(column).str.contains(f"^(?:{reading})").fill_null(False))
        rows = dict(zip(wordy["index"], _rows(wordy.drop("index")), strict=True))
        starts += later_headings(starts[0][1], rows, request.known)
    tables = []
    for (start, heading), (end, _) in pairwise([*starts, (body.height, Heading())]):
        section = body[start:end]
        first = next(filter(is_reading, _rows(section.head(HEAD_LINES))), [""] * body.width)
        wanted = section.select(map(str, request.columns(heading.names, first)))
        numbered = wanted.with_row_index(LINE, skip + start + 1).with_columns(NO_FLAW)
        if header is not None and not start:
            numbered = flag_label_lines(numbered, skip + count_label_lines(head, header))
        tables.append(Table(heading, numbered, ".", f"xlsx sheet '{name}'", is_workbook=True))
    return tables


def _rows(grid: pl.DataFrame) -> list[Row]:
    return list(grid.fill_null("").iter_rows())


def _grid(book: fastexcel.ExcelReader, name: str, percentages: pl.DataFrame, request: Request) -> pl.DataFrame:
    """Every cell as text, in a form that is read as what the cell shows."""

    def load(kind: fastexcel.DType) -> pl.DataFrame:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()
        return sheet.select(pl.nth(index).alias(str(index)) for index in range(sheet.width))

    grid = load("string")
    if not grid.width:
        return grid
    require_width(grid.width)
    commas = grid.select(pl.any_horizontal(pl.all().str.contains(r"\d,\d").any())).item()
    doubtful = [
        each.name for each in grid if (commas or request.decimal == ",") and each.str.contains(EITHER_MARK).any()
    ]
    if doubtful:
        typed = load("boolean")  # which is null for text
        grid = grid.with_columns(
            pl.when(typed[column].is_not_null()).then(unmistakable(pl.col(column))).otherwise(column).alias(column)
            for column in doubtful
        )
    for (column,), own in (
        percentages.filter(pl.col("column") < grid.width).partition_by("column", as_dict=True).items()
    ):
        texts, rows = grid[str(column)], own["row"].filter(own["row"] < grid.height)
        shown = (texts.gather(rows).cast(pl.Float64, strict=False) * 100).round(9).cast(pl.String) + "%"
        grid = grid.with_columns(texts.scatter(rows, shown.fill_null(texts.gather(rows))))
    return grid


def _sheets(archive: zipfile.ZipFile) -> dict[str, str]:
    """Each sheet's name, and the member of the archive that holds it."""
    targets = {each.get("Id"): each.get("Target", "") for each in _xml(archive, "xl/_rels/workbook.xml.rels")}
    sheets = {}
    for sheet in _xml(archive, WORKBOOK).findall("{*}sheets/{*}sheet"):
        target = next(targets[value] for name, value in sheet.items() if name.endswith("}id"))
        if "worksheets/" in target:  # and not a chart
            sheets[sheet.attrib["name"]] = str(PurePosixPath("xl", target)).lstrip("/")
    return sheets


def _percent_styles(archive: zipfile.ZipFile) -> list[str]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles, formats = _xml(archive, "xl/styles.xml"), set(PERCENT_FORMATS)
    for each in styles.findall("{*}numFmts/{*}numFmt"):
        if "%" in re.sub(r'"[^"]*"|[\\_*].', "", each.attrib["formatCode"]):  # a quoted or escaped one scales nothing
            formats.add(each.attrib["numFmtId"])
    return [str(n) for n, each in enumerate(styles.findall("{*}cellXfs/{*}xf")) if each.get("numFmtId") in formats]


def _xml(archive: zipfile.ZipFile, member: str) -> ElementTree.Element:
    return ElementTree.fromstring(archive.read(member))


def _filled_cells(xml: pl.Series) -> pl.DataFrame:
    """For each cell that is not empty: its opening tag, its place such as B7, and its row and column from 0."""
    tags = xml.str.extract_all(r"<(?:\w+:)?c(?: [^>]*[^>/])?><[^/]").explode().drop_nulls()
    places = tags.str.extract(r' r="([A-Z]{1,3}\d+)"').fill_null("A1")
    letters = places.str.strip_chars_end("0123456789")
    numbers = {each: _column_number(each) - 1 for each in letters.unique()}
    rows = places.str.strip_chars_start(ascii_uppercase).cast(pl.Int64) - 1
    columns = letters.replace_strict(numbers, return_dtype=pl.Int64)
    return pl.DataFrame({"tag": tags, "place": places, "row": rows, "column": columns.cast(pl.Int64)})


def _percentages(xml: pl.Series, styles: list[str]) -> pl.DataFrame:
    """The row and column, in fastexcel's grid, of each number that is shown as a percentage."""
    styled = f' s="(?:{"|".join(styles)})"'
    if not styles or not xml.str.contains(styled).item():
        return pl.DataFrame(schema={"row": pl.Int64, "column": pl.Int64})
    cells = _filled_cells(xml).with_columns(pl.col("column") - pl.col("column").min())  # it skips empty columns
    tag = pl.col("tag")
    return cells.filter(tag.str.contains(styled), ~tag.str.contains(' t="(?:s|inlineStr)"')).select("row", "column")


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _require_extent(name: str, xml: pl.Series, request: Request) -> None:
    """One stray cell can make fastexcel ask for more memory than there is, which ends the process."""
    row_numbers = xml.str.extract_all(r' r="\d+"').explode().str.strip_chars(' r="').cast(pl.Int64)
    last_row: int = row_numbers.to_frame().max().item() or 0
    letters = max(count for count in (1, 2, 3) if count == 1 or xml.str.contains(f' r="[A-Z]{{{count}}}').item())
    extent = last_row * _column_number("Z" * letters)
    if not last_row or extent > MOST_SHEET_CELLS:  # that bound was quick, but counted cells that are only formatted
        cells = _filled_cells(xml)
        extent = cells.select((pl.col("row").max() + 1) * (pl.col("column").max() + 1)).item() or 0
        if extent > MOST_SHEET_CELLS:
            farthest = cells.sort((pl.col("row") + 1) * (pl.col("column") + 1))["place"][-1]
            raise Rejected(
                f"Sheet '{name}' reaches to cell {farthest}, and so spans more than the limit of {MOST_SHEET_CELLS:,} "
                "cells. Delete any stray cells far from the table, or split it into shorter periods."
            )
    request.room.take(extent * SHEET_CELL_BYTES)

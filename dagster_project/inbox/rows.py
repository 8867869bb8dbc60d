"""Giving each line of a table its time and engine, or else the reason why it is no reading."""

import re
from collections.abc import Collection
from datetime import UTC, datetime, timedelta

import polars as pl

from watchkeeper.inbox.layout import Layout
from watchkeeper.inbox.limits import MOST_BAD_SHARE, Rejected
from watchkeeper.inbox.numbers import NO_VALUE
from watchkeeper.inbox.quality import code, distinct
from watchkeeper.inbox.results import ENGINE, FILE, Findings
from watchkeeper.inbox.source import Source
from watchkeeper.inbox.table import FLAW, LINE, Problem, Table
from watchkeeper.inbox.text import key, some
from watchkeeper.inbox.time_checks import CELL, SERIES, validate_time_sequence
from watchkeeper.inbox.time_spans import replace_spans_with_starts
from watchkeeper.inbox.times import EARLIEST, joined, to_utc

CLOCK_ERROR = timedelta(minutes=10)  # how far ahead a ship's clock may run
FEW = 3  # so many odd lines say nothing about a file
_TOTAL = r"(?i)\b((sub)?totals?|sum|summary|avg|average|mean|median|min|minimum|max|maximum|count)\b"
_A_VALUE = r"^\s*[-+]?[.,]?\d[\d.,]*(\s|$|°|%)"
_CAUSES = {
    Problem.BAD_TIME: "'{text}' is not a time, nor are many others. Check the source's timestamp and time_format.",
    Problem.TOO_MANY_FIELDS: (
        "This and many other lines have more fields than the header. Are there decimal commas between commas? "
        "If the extra fields are only empty ones, set ragged = true for its source."
    ),
    Problem.TOO_FEW_FIELDS: (
        "This and many other lines have fewer fields than the header. "
        "If this logger only leaves out empty fields at a line's end, set ragged = true for its source."
    ),
    Problem.OPEN_QUOTE: "A quotation mark opens here and does not close, as on many other lines.",
}


def sound_rows(
    table: Table, layout: Layout, source: Source, engines: Collection[str], mapped: Collection[str], findings: Findings
) -> pl.DataFrame:
    """The lines that hold readings, with `ts` and, if a column routes them, their engine.

    `mapped` has those of a long table's tags that the map uses, as they are written.
    """
    rows = _timed(table, layout, source)
    if layout.vessel:
        _reject_several_vessels(rows, layout.vessel, table.names[int(layout.vessel)], findings)
    flaws = [pl.col(FLAW)]
    if layout.tag:
        flaws.append(Problem.UNMAPPED_TAG.where(~pl.col(layout.tag).is_in(list(mapped)).fill_null(False)))
    elif not layout.wide:
        flaws.append(pl.lit(Problem.UNMAPPED_TAG.value))
    if layout.engine:
        ids = {key(each): each for each in engines}
        routes = {cell: ids.get(key(code(cell))) for cell in distinct(rows[layout.engine])}
        engine = pl.col(layout.engine).cast(pl.String).replace_strict(routes, default=None, return_dtype=pl.String)
        rows = rows.with_columns(engine.alias(ENGINE))
        flaws.append(Problem.UNKNOWN_ENGINE.where(pl.col(ENGINE).is_null()))
    rows = rows.with_columns(pl.coalesce(flaws))
    if not rows[FLAW].count():
        return rows
    findings.set_aside(rows.select(pl.exclude(layout.columns)).drop_nulls(FLAW), None)
    if layout.engine:
        strangers = rows.filter(pl.col(FLAW) == Problem.UNKNOWN_ENGINE.value)[layout.engine].cast(pl.String)
        if names := [f"'{name}'" for name in distinct(strangers.fill_null(""))]:
            findings.remark(f"The vessel has no engine {some(names)}. Its engines are {some(engines)}.")
    return rows.filter(pl.col(FLAW).is_null())


def _reject_several_vessels(rows: pl.DataFrame, column: str, column_name: str, findings: Findings) -> None:
    """Labels are collected in `findings`, because each ship may have its own sheet or archive member."""
    labels = rows.filter(pl.col(FLAW).is_null()).group_by(FILE, column).agg(pl.col(LINE).min())
    for file, cell, line in labels.drop_nulls().sort(LINE).rows():
        if (label := key(code(cell))) not in (*NO_VALUE, "0", '"'):
            seen = findings.vessel_labels.setdefault((file, key(column_name)), {})
            seen.setdefault(re.sub(r"^(imo|m/?[vts]\b)|\W", "", label), str(cell).strip())
            if len(seen) > 1:
                raise Rejected(
                    f"It holds more than one ship: column '{column_name}' has {some(seen.values())}. "
                    "Export one file for each ship, and put it in that ship's folder.",
                    line,
                )


def _timed(table: Table, layout: Layout, source: Source) -> pl.DataFrame:
    """Add `ts`, and a flaw for each line that has no usable time."""
    rows, ts = table.rows, pl.col("ts")
    written = replace_spans_with_starts(joined([rows[name] for name in layout.time]), rows[LINE], source.time_format)
    series = [rows[name].cast(pl.String) for name in (layout.engine, layout.tag) if name]
    tags = series[0] + series[1] if len(series) == 2 else next(iter(series), None)
    times = to_utc(written, rows[LINE], source.time_format, source.timezone, "the source's time_format", tags)
    rows = rows.with_columns(ts=times)
    if times.null_count() or rows[FLAW].count():
        odd = (times.is_null() | rows[FLAW].is_not_null()).arg_true()
        lines = _classified(rows.gather(odd), layout)
        _reject_if_malformed(lines, rows)
        rows = rows.with_columns(rows[FLAW].scatter(odd, lines[FLAW]))
    sequence = rows.select(FILE, LINE, ts, pl.lit(written).alias(CELL), pl.lit(tags).alias(SERIES))
    validate_time_sequence(sequence, source.time_format, table.is_workbook)
    latest = datetime.now(UTC).replace(tzinfo=None) + CLOCK_ERROR
    late, early = Problem.FUTURE_TIME.where(ts > latest), Problem.CLOCK_RESET.where(ts < EARLIEST)
    return rows.with_columns(pl.coalesce(FLAW, late, early))


def _classified(lines: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Titles, units and totals are no readings, whatever their width. Any other line without a time is a loss."""
    cells = [pl.col(name).cast(pl.String).str.strip_chars() for name in layout.time]
    text, flaw = pl.concat_str(cells, separator=" ", ignore_nulls=True), pl.col(FLAW)
    has_values = pl.any_horizontal(
        False, *(pl.col(each.value).cast(pl.String).str.contains(_A_VALUE).fill_null(False) for each in layout.values)
    )
    labels = [name for name in ("0", *layout.time) if name in lines.columns and name != layout.tag]
    is_total = pl.any_horizontal(pl.col(name).cast(pl.String).str.contains(_TOTAL) for name in labels).fill_null(False)
    is_words = ~has_values & ~text.str.contains(r"^\d")
    is_broken = flaw.is_in([Problem.CUT_SHORT.value, Problem.OPEN_QUOTE.value]).fill_null(False)
    harmless = Problem.NOT_A_READING.where(pl.col("ts").is_null() & (is_total | is_words) & ~is_broken)
    return lines.select(FILE, LINE, pl.coalesce(harmless, flaw, pl.lit(Problem.BAD_TIME.value)).alias(FLAW), text=text)


def _reject_if_malformed(odd: pl.DataFrame, rows: pl.DataFrame) -> None:
    """With many malformed lines, the file was not understood, and the rest cannot be trusted either."""
    malformed = odd.filter(pl.col(FLAW).is_in([each.value for each in _CAUSES]))
    if malformed.is_empty():
        return
    heights, odd_counts = (dict(each[FILE].value_counts().rows()) for each in (rows, odd))
    for (file,), own in malformed.partition_by(FILE, as_dict=True).items():
        sound = heights[file] - odd_counts[file]
        if own.height > MOST_BAD_SHARE * (own.height + sound) and (own.height > FEW or not sound):
            _, line, problem, text = own.row(0)
            raise Rejected(_CAUSES[Problem(problem)].format(text=text[:60]), line)

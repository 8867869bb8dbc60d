"""What cannot be landed costs only itself, and is named."""

import io
import threading
from datetime import datetime, timedelta

import polars as pl
import pytest
import xlsxwriter

from fleets import cli, fleet_with
from log_files import (
    CLEAN,
    EXHAUST,
    HEADER,
    POWER,
    ROWS,
    SCAVENGE,
    TIMES,
    archive,
    assert_clean,
    long_text,
    message,
    needs_attention,
    package,
    parquet,
    read,
    text,
    with_lines,
    workbook,
)
from watchkeeper.inbox import limits
from watchkeeper.inbox.limits import Room

MANY = [(TIMES[0] + timedelta(minutes=n), 7100.0, 1.875, 310.5) for n in range(300)]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("2025-03-14 13:00:00,1.9,300", "1 with fewer fields than the header, from line 2"),
        ("2025-03-14 13:00:00,7000,1,9,300", "1 with more fields than the header, from line 2"),
        ('"2025-03-14 13:00:00,7000,1.9,300', "1 with a quotation mark that does not close, from line 2"),
        (",7000,1.9,300", "1 without a readable time, from line 2"),
        ("soon,7000,1.9,300", "1 without a readable time, from line 2"),
        ("2025-03-14 13:00:00,7000,1.9,30\0\0\0", "1 cut short, from line 2"),
    ],
)
def test_a_bad_line_is_set_aside_and_more_than_a_trace_needs_attention(tmp_path, line, said):
    logs = read(tmp_path, with_lines(below=f"{line}\n"))
    assert_clean(logs)
    assert (message(logs), needs_attention(logs)) == (f"Set aside: {said}.", True)
    logs = read(tmp_path, f"{text(rows=[])}{line}\n" + text(rows=MANY).split("\n", 1)[1])
    assert (logs.rows.height, message(logs), needs_attention(logs)) == (300, f"Set aside: {said}.", False)


@pytest.mark.parametrize("fields", ["1.9,300,at sea", "1.9,300,", ",7000,1.9,300,", "7000,1,9,,"])
@pytest.mark.parametrize("place", [1, 7])
def test_a_column_of_notes_hides_no_slipped_value(tmp_path, fields, place):
    lines = text(end=",note\n").splitlines(keepends=True)
    lines.insert(place, f"2025-03-14 15:00:00,{fields}\n")
    logs = read(tmp_path, "".join(lines))
    assert_clean(logs)
    assert "fields than the header" in message(logs)


@pytest.mark.parametrize(
    ("above", "last", "is_cut"),
    [
        ("310.5 310.5 310.5 310.5", "31", True),
        ("310.25 311.5 312 313.75", "31", True),
        ("310.25 311.5 312 313.75", "312.", True),
        ("310.2 NA 310.5 310.1", "310", True),
        ("310.25 311.5 312 313.75", "314", False),
        ("110.2 105.3 102.5 100.1", "99.5", False),
        ("-10.2 -10.3 -10.5 -10.1", "10.5", False),
    ],
)
@pytest.mark.parametrize("is_long", [False, True])
def test_a_last_number_that_lacks_digits_is_cut_short(tmp_path, above, last, is_cut, is_long):
    line = f"{{0}},{SCAVENGE},19\n{{0}},{EXHAUST},{{1}}" if is_long else "{0},19,{1}"
    lines = map(line.format, TIMES, [*above.split(), last], strict=False)
    logs = read(tmp_path, "\n".join(["time,tag,value" if is_long else f"time,{SCAVENGE},{EXHAUST}", *lines]))
    assert logs.rows.filter(ts=TIMES[4])[EXHAUST].drop_nulls().to_list() == ([] if is_cut else [float(last)])
    assert (f"1 cut short, from line {11 if is_long else 6}" in str(message(logs))) is is_cut


@pytest.mark.parametrize("header", ["timestamp,a,b,c", "Zeit,Leistung,Druck,Abgas"])
def test_lines_under_a_header_that_is_not_understood_are_not_read(tmp_path, header):
    logs = read(tmp_path, f"{text()}{header}\n2025-03-14 15:00:00,1,2,3\n")
    assert_clean(logs)
    assert "from line 8" in message(logs) and "were not read" in message(logs) and needs_attention(logs)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (with_lines(before="2025-03-14 13:00:00,7000,1.9,300\n"), "From line 1, what looks like readings"),
        ("timestamp,x,y\n2025-03-14 13:00:00,7000,1.9\n" + text(";"), "From line 2, what looks like readings"),
        (workbook([HEADER, *ROWS], MANY[10:20]), "Sheet 'Sheet2' looks like more readings"),
        (archive({"a.csv": text(), "b.parquet": b"PAR1"}), "b.parquet was not read: It is damaged"),
        (parquet(CLEAN.with_columns(shaft_speed_rpm=pl.lit([1.0]))), "Column 'shaft_speed_rpm' was not read"),
    ],
    ids=["above the header", "with another separator", "sheet", "member", "column"],
)
def test_a_part_that_is_not_read_is_named(tmp_path, content, said):
    logs = read(tmp_path, content)
    assert_clean(logs)
    assert said in message(logs) and needs_attention(logs)


@pytest.mark.parametrize("content", [text(rows=[]), text(number=lambda x: ""), text(number=lambda x: "off")])
def test_a_file_without_readings_says_so(tmp_path, content):
    logs = read(tmp_path, content)
    assert message(logs).startswith("It holds no readings.") and needs_attention(logs)


def test_a_channel_that_loses_its_cells_needs_attention_but_a_few_sentinels_do_not(tmp_path):
    assert message(read(tmp_path, text(missing="-9999"))) is None
    for word, said in (("-9999", "a sentinel in place of every reading"), ("ERR", "text in place of a number")):
        logs = read(tmp_path, text().replace("1.875", word))
        assert f"6 with {said} ({SCAVENGE})" in message(logs) and needs_attention(logs)


def test_of_two_values_for_one_time_the_last_lands_and_is_named(tmp_path):
    logs = read(tmp_path, with_lines(below=f"{TIMES[1]},5,5,5\n"))
    assert_clean(logs)
    assert message(logs) == f"It gives one time different values, from {TIMES[1]} on line 2. The last of each landed."
    assert needs_attention(logs)


@pytest.mark.parametrize("unmapped", [0, 20])
@pytest.mark.parametrize(
    ("labels", "advice"),
    [(["port", "stbd"], "`engine_column`"), ([1, 2], "`engine_column`"), (["06:00", "18:00"], "`timestamp`")],
)
def test_rows_that_another_column_tells_apart_are_refused(tmp_path, labels, advice, unmapped):
    header = ["timestamp", POWER, *(f"x{n}" for n in range(unmapped)), "which"]
    rows = [(f"2025-03-{day}", day + n, *[7] * unmapped, label) for n, label in enumerate(labels) for day in (14, 15)]
    rejection = read(tmp_path, long_text([header, *rows])).notes[1].rejection
    assert "column 'which' tells them apart" in rejection and advice in rejection


def test_a_measurement_tells_no_rows_apart(tmp_path):
    logs = read(tmp_path, f"timestamp,{POWER},draught\n{TIMES[0]},1,10.5\n{TIMES[0]},2,10.6\n")
    assert logs.rows[POWER].to_list() == [2] and needs_attention(logs)


@pytest.mark.parametrize("names", [("Time", "Time"), ("Time", "Time.1"), ("Power time", "Exhaust time")])
def test_each_tag_may_have_its_own_time(tmp_path, names):
    rows = [
        (names[0], POWER, names[1], EXHAUST),
        (TIMES[0], 1, TIMES[0], 301),
        (TIMES[1], 2, TIMES[2], 303),
        (TIMES[2], 3, "", ""),
    ]
    logs = read(tmp_path, long_text(rows))
    assert logs.rows.select("ts", POWER, EXHAUST).rows() == [
        (TIMES[0], 1, 301),
        (TIMES[1], 2, None),
        (TIMES[2], 3, 303),
    ]
    assert message(logs) is None


def test_a_time_may_follow_its_tag(tmp_path):
    logs = read(tmp_path, long_text([(POWER, "Time", EXHAUST, "Time"), (1, TIMES[0], 301, TIMES[1])]))
    assert logs.rows.select("ts", POWER, EXHAUST).rows() == [(TIMES[0], 1, None), (TIMES[1], None, 301)]


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize("style", ["hh:mm", "[h]:mm"])
def test_a_typed_24_00_ends_its_day(tmp_path, date_1904, style):
    rows = [[TIMES[0].date(), (part, style), 1] for part in (0, 0.5, 1)]
    logs = read(tmp_path, workbook([["Date", "Time", POWER], *rows], date_1904=date_1904))
    assert logs.rows["ts"].to_list() == [datetime(2025, 3, 14), datetime(2025, 3, 14, 12), datetime(2025, 3, 15)]


def test_a_stray_cell_is_named_before_the_sheet_is_loaded(tmp_path):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        sheet.write("XFD1048576", "x")
    assert "reaches to cell XFD1048576" in read(tmp_path, buffer.getvalue()).notes[1].rejection


def test_a_far_cell_that_is_only_formatted_and_a_chart_do_no_harm(tmp_path):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        chart, sheet = book.add_chart({"type": "line"}), book.add_worksheet()
        chart.add_series({"values": "=Sheet1!B2:B7"})
        book.add_chartsheet().set_chart(chart)
        for number, row in enumerate([HEADER, *ROWS]):
            sheet.write_row(number, 0, row)
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
    assert_clean(read(tmp_path, buffer.getvalue()))


@pytest.mark.parametrize("content", [text(), text() + "Total\n", parquet(CLEAN), package()], ids=range(4))
@pytest.mark.parametrize(("limit", "cause"), [("MOST_LINES", "lines, and the limit"), ("MOST_CELLS", "mapped cells")])
def test_every_format_has_the_limits_on_lines_and_cells(tmp_path, monkeypatch, content, limit, cause):
    monkeypatch.setattr(limits, limit, 5)
    assert cause in read(tmp_path, content).notes[1].rejection


def test_large_batches_take_turns_and_small_ones_do_not_wait():
    def reading(size):
        def work():
            with Room() as room:
                room.take(size)

        (thread := threading.Thread(target=work)).start()
        return thread

    with Room() as first:
        first.take(limits.SHARED_BYTES + 1)
        small, large = reading(limits.SHARED_BYTES), reading(limits.SHARED_BYTES + 1)
        small.join(5)
        large.join(0.1)
        assert (small.is_alive(), large.is_alive()) == (False, True)
    large.join(5)
    assert not large.is_alive()


def test_check_shows_what_needs_attention(tmp_path):
    output = cli("check", fleet_with(tmp_path, {"good.csv": text(), "empty.csv": text(rows=[])})).output
    assert "Needs attention: It holds no readings." in output
    assert "1 would land, but need attention" in output

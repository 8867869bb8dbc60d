"""Files in which every cell is valid, but a plain reading gives wrong times or values. Similar sound files land."""

import unicodedata
from datetime import datetime, timedelta

import polars as pl
import pytest

from fleets import fleet_with
from log_files import (
    EXHAUST,
    HEADER,
    LONG,
    POWER,
    ROWS,
    SCAVENGE,
    SOURCE,
    archive,
    assert_clean,
    epoch,
    long_text,
    mapping,
    message,
    needs_attention,
    parquet,
    read,
    workbook,
)
from watchkeeper.errors import WatchkeeperError
from watchkeeper.fleet import Fleet
from watchkeeper.inbox.logs import LogReader

MARCH = datetime(2025, 3, 1)


def make_times(count, step_minutes, start=MARCH):
    return [start + timedelta(minutes=index * step_minutes) for index in range(count)]


def write_csv(rows):
    return long_text(rows)


def write_xlsx(rows):
    return workbook(rows)


def make_wide_rows(cells):
    return [["timestamp", POWER], *([cell, 5000 + index] for index, cell in enumerate(cells))]


def make_long_rows(cells):
    """One tag's lines after the other's, so that the time restarts in mid-file."""
    lines = ([cell, tag, 300 + index] for tag in (POWER, EXHAUST) for index, cell in enumerate(cells))
    return [["timestamp", "tag", "value"], *lines]


each_format = pytest.mark.parametrize("write", [write_csv, write_xlsx])
each_layout = pytest.mark.parametrize("make_rows", [make_wide_rows, make_long_rows])


def assert_times(logs, expected):
    assert message(logs) is None
    assert logs.rows["ts"].to_list() == sorted(expected)


@each_format
@each_layout
@pytest.mark.parametrize(
    "spelling",
    [
        *("{0:02}:00-{1:02}:00", "{0}:00 - {1}:00", "{0:02}:00–{1:02}:00", "{0:02}.00-{1:02}.00"),
        *("{0:02}00-{1:02}00", "{0:02}-{1:02}", "{0:02}:00 to {1:02}:00", "{0:02}:00:00-{1:02}:00:00"),
    ],
)
def test_a_watch_lands_at_its_start(tmp_path, write, make_rows, spelling):
    times = make_times(12, 240)
    cells = [f"{ts:%Y-%m-%d} {spelling.format(ts.hour, ts.hour + 4)}" for ts in times]
    assert_times(read(tmp_path, write(make_rows(cells))), times)


@each_format
@pytest.mark.parametrize("spelling", ["{0:02}:00-{1:02}:00", "{0:02}00-{1:02}00", "{0}-{1}"])
def test_a_watch_column_joins_the_date_beside_it(tmp_path, write, spelling):
    times = make_times(12, 240, datetime(2025, 3, 14))
    rows = [[f"{ts:%d.%m.%Y}", spelling.format(ts.hour, (ts.hour + 4) % 24), 5000] for ts in times]
    assert_times(read(tmp_path, write([["Date", "Watch", POWER], *rows])), times)


def test_a_range_of_wind_forces_beside_the_date_is_not_a_watch(tmp_path):
    rows = [["Date", "Wind", POWER], ["2025-03-01", "3-4", 5000], ["2025-03-02", "5-6", 5100]]
    assert_times(read(tmp_path, write_csv(rows)), make_times(2, 1440))


def test_a_few_watches_among_plain_times_are_not_offsets(tmp_path):
    times = make_times(600, 240)
    cells = [f"{ts:%Y-%m-%d %H:%M}" + "-12:00" * (index == 2) for index, ts in enumerate(times)]
    cells[4] += "-20:00"
    assert_times(read(tmp_path, write_csv(make_wide_rows(cells))), times)


def test_morning_watches_are_not_offsets(tmp_path):
    cells = ["2025-03-01 00:00-04:00", "2025-03-01 04:00-08:00"]
    assert_times(read(tmp_path, write_csv(make_wide_rows(cells))), make_times(2, 240))


@pytest.mark.parametrize(
    "cells",
    [
        ["2025-03-01 00:00-04:00", "2025-03-01 04:00-04:00", "2025-03-01 16:00-04:00"],
        ["2025-03-01 12:00-04:00", "2025-03-02 12:00-05:00", "2025-03-03 12:00-06:00"],
        ["2025-03-09 00:00-05:00", "2025-03-09 01:00-05:00", "2025-03-09 03:00-04:00"],
        ["2025-03-01 00:00:00-04:00"],
        ["2025-03-01T00:00-04:00"],
    ],
)
def test_offsets_are_not_watches(tmp_path, cells):
    expected = [(ts := datetime.fromisoformat(cell)).replace(tzinfo=None) - ts.utcoffset() for cell in cells]
    assert_times(read(tmp_path, write_csv(make_wide_rows(cells))), expected)


def test_a_single_watch_that_could_be_an_offset_needs_a_time_format(tmp_path):
    content = write_csv(make_wide_rows(["2025-03-01 04:00-08:00"]))
    assert "could be a four-hour watch or a time with a UTC offset" in read(tmp_path, content).notes[1].rejection
    for time_format, hour in (("%Y-%m-%d %H:%M", 4), ("%Y-%m-%d %H:%M%:z", 12)):
        assert_times(read(tmp_path, content, f'{SOURCE}time_format = "{time_format}"'), [MARCH.replace(hour=hour)])


@each_format
@each_layout
@pytest.mark.parametrize(
    "cells",
    [
        [f"{ts:%Y-%m-%d %I:%M:%S}" for ts in make_times(100, 29)],
        [f"{ts:%Y-%m-%d %I:%M:%S}" for ts in reversed(make_times(40, 29))],
        sorted(f"{ts:%Y-%m-%d %I:%M:%S}" for ts in make_times(100, 29)),
        [f"{ts:%d %b %Y %-I:%M}" for ts in make_times(6, 240)],
        [f"{ts:%Y-%m-%dT%I:%M:%S}+05:30" for ts in make_times(18, 30, MARCH.replace(hour=8))],
        [f"{ts:%Y-%m-%d} {ts:%-I}-{ts + timedelta(hours=4):%-I}" for ts in make_times(12, 240)],
    ],
    ids=["drifting", "newest first", "sorted", "four-hourly", "working day", "watches"],
)
def test_a_twelve_hour_clock_without_am_or_pm_is_rejected(tmp_path, write, make_rows, cells):
    assert "12-hour clock without AM or PM" in read(tmp_path, write(make_rows(cells))).notes[1].rejection


@each_layout
@pytest.mark.parametrize(
    ("times", "spelling"),
    [
        (make_times(100, 29), "%Y-%m-%d %I:%M:%S %p"),
        (make_times(24, 30, MARCH.replace(hour=1)), "%Y-%m-%d %H:%M:%S"),
        ([ts for ts in make_times(200, 30) if 5 <= ts.hour <= 12], "%Y-%m-%d %H:%M:%S"),
        ([ts for ts in make_times(20, 360)[::-1] if ts.hour in (6, 12)], "%Y-%m-%d %H:%M:%S"),
        (make_times(40, 1440, MARCH.replace(hour=12)), "%Y-%m-%d %H:%M:%S"),
    ],
    ids=["AM and PM", "one half day", "mornings", "twice daily and newest first", "noon"],
)
def test_hours_up_to_twelve_land_where_the_clock_is_sound(tmp_path, make_rows, times, spelling):
    assert_times(read(tmp_path, write_csv(make_rows([ts.strftime(spelling) for ts in times]))), times)


def test_am_and_pm_may_have_a_column_of_their_own(tmp_path):
    times = make_times(48, 60)
    rows = [["Time", "Half", POWER], *([f"{ts:%Y-%m-%d %I:%M}", f"{ts:%p}", 5000] for ts in times)]
    assert_times(read(tmp_path, write_csv(rows), SOURCE + 'timestamp = ["Time", "Half"]'), times)


def test_a_twelve_hour_file_is_rejected_alone_among_files_that_are_read_together(tmp_path):
    spellings = ["%Y-%m-%d %I:%M:%S" if day == 4 else "%Y-%m-%d %H:%M:%S" for day in range(10)]
    files = {
        f"{day}.csv": write_csv(
            make_wide_rows([ts.strftime(spelling) for ts in make_times(24, 60, MARCH + timedelta(day))])
        )
        for day, spelling in enumerate(spellings)
    }
    vessel = Fleet.load(fleet_with(tmp_path, files)).vessels["a"]
    logs = LogReader(vessel.source, vessel.ratings).read({day: tmp_path / f"inbox/a/{day}.csv" for day in range(10)})
    assert [file for file, notes in logs.notes.items() if notes.rejection] == [4]
    assert logs.rows.height == 9 * 24


def swap_as_spreadsheet(times, spelling):
    """A spreadsheet with the other date order converts days 1 to 12, and leaves later days as text."""
    return [ts.replace(month=ts.day, day=ts.month) if ts.day <= 12 else ts.strftime(spelling) for ts in times]


@each_format
@each_layout
@pytest.mark.parametrize("spelling", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
@pytest.mark.parametrize(
    "times",
    [make_times(186, 240), make_times(365, 1440, datetime(2025, 1, 1, 12)), make_times(8, 360, datetime(2025, 3, 12))],
    ids=["month", "year", "two days"],
)
def test_half_swapped_dates_are_rejected(tmp_path, write, make_rows, spelling, times):
    content = write(make_rows(swap_as_spreadsheet(times, spelling)))
    for settings in (SOURCE, f'{SOURCE}time_format = "{spelling}"\ntimezone = "Asia/Singapore"'):
        assert "Day and month look swapped" in read(tmp_path, content, settings).notes[1].rejection


def test_a_workbook_with_every_date_swapped_is_rejected_unless_its_dates_are_stated_to_be_right(tmp_path):
    swapped = swap_as_spreadsheet(make_times(30, 240), "")
    content = write_xlsx(make_wide_rows(swapped))
    assert "03 January 2025 fits the other rows as 01 March 2025" in read(tmp_path, content).notes[1].rejection
    assert_times(read(tmp_path, content, f'{SOURCE}time_format = "%Y-%m-%d %H:%M:%S"'), swapped)
    assert_times(read(tmp_path, write_csv(make_wide_rows(swapped))), swapped)


@each_format
@each_layout
@pytest.mark.parametrize(
    "times",
    [
        make_times(186, 240),
        [*make_times(120, 240), *make_times(120, 240, datetime(2025, 6, 1))],
        [datetime(2025, month, 3, hour) for month in range(1, 13) for hour in (10, 14)],
    ],
    ids=["month", "long gap", "monthly"],
)
def test_right_dates_land_though_some_are_text(tmp_path, write, make_rows, times):
    cells = [ts if ts.day <= 12 else f"{ts:%d/%m/%Y %H:%M}" for ts in times]
    assert_times(read(tmp_path, write(make_rows(cells))), times)


UNITS = ["", "MW", "MPa", "degC"]
SCALED_ROWS = [[ts, power / 1000, pressure / 10, exhaust or ""] for ts, power, pressure, exhaust in ROWS]
LABELS = [["", *[word] * 3] for word in ("COM1", "DT100", "F", "MOMENT", "FLT")]


@each_format
@pytest.mark.parametrize(
    "head",
    [
        [HEADER, *LABELS, UNITS],
        [HEADER, *LABELS * 8, UNITS, *LABELS],
        [HEADER, LABELS[0], ["", 100, 102, 104], LABELS[1], UNITS],
        [UNITS, *LABELS, HEADER],
        [["Rated power", "kW", "", ""], UNITS, ["", "Power", "Pressure", "Exhaust"], HEADER],
    ],
    ids=["sixth line", "far below", "below numbers", "far above", "under a title"],
)
def test_units_apply_from_any_line_of_the_heading(tmp_path, write, head):
    assert_clean(read(tmp_path, write([*head, *SCALED_ROWS])))


@each_format
def test_a_labelled_unit_applies_from_a_block_above_the_header(tmp_path, write):
    rows = [["Unit:", "MPa"], ["Logger", "COM1"], ["Scan", "slow"], ["Time", "Value"], [MARCH, 0.184]]
    assert read(tmp_path, write(rows), name=f"{SCAVENGE}.dat").rows[SCAVENGE].to_list() == [1.84]


@each_format
def test_known_units_apply_though_most_of_their_line_is_unknown(tmp_path, write):
    header = [*HEADER, *(f"x{index}" for index in range(4))]
    rows = [header, [*UNITS, "knots", "deg", "m", "m"], *([*row, 1, 1, 1, 1] for row in SCALED_ROWS)]
    assert_clean(read(tmp_path, write(rows)))


@each_format
def test_a_unit_in_a_title_is_not_a_column_unit(tmp_path, write):
    rows = [
        ["Rating", "MW", "", ""],
        ["Engine log", "", "", ""],
        HEADER,
        *([cell or "" for cell in row] for row in ROWS),
    ]
    assert_clean(read(tmp_path, write(rows)))


@pytest.mark.parametrize("unit", ["kVA", "KVA", "MVA", "kvar", "kVAr", "Mvar", "kV·A"])
@pytest.mark.parametrize(
    ("tag", "template"),
    [
        ("P", "time,P\n,{0}\n{1},900\n"),
        ("P", "time,P\n{1},900 {0}\n"),
        ("P", "time,tag,value,unit\n{1},P,900,{0}\n"),
        ("P ({0})", "time,P ({0})\n{1},900\n"),
        ("GEN_{0}", "time,GEN_{0}\n{1},900\n"),
    ],
)
def test_apparent_power_does_not_land_as_kw(tmp_path, unit, tag, template):
    logs = read(tmp_path, template.format(unit, MARCH), mapping(f'{POWER} = "{tag.format(unit)}"'))
    assert logs.rows.is_empty() and needs_attention(logs)
    assert f"'{unit}' is apparent or reactive power" in message(logs) and "power factor" in message(logs)


@pytest.mark.parametrize("unit", ["kVA", "kvar", "kilovolt_ampere"])
def test_apparent_power_is_an_error_in_the_map(tmp_path, unit):
    with pytest.raises(WatchkeeperError, match="apparent or reactive power"):
        read(tmp_path, "", mapping(f'{POWER} = {{ tag = "P", unit = "{unit}" }}'))


def test_a_formula_converts_apparent_power(tmp_path):
    logs = read(
        tmp_path, f"time,S,PF\n,kVA,\n{MARCH},900,0.8\n", mapping(f"""{POWER} = {{ formula = '"S" * "PF"' }}""")
    )
    assert (logs.rows[POWER].to_list(), message(logs)) == ([720], None)


@each_format
@pytest.mark.parametrize("offset_seconds", [0, 7])
@pytest.mark.parametrize(
    ("column", "labels"), [("IMO No.", [9111111, 9222222]), ("vessel_name", ["Aurora", "Boreas"]), ("ShipId", [1, 2])]
)
def test_a_file_of_two_ships_is_rejected(tmp_path, write, offset_seconds, column, labels):
    ships = [(label, timedelta(seconds=index * offset_seconds)) for index, label in enumerate(labels)]
    unmapped = [f"x{index}" for index in range(9)]
    wide = [[ts + offset, label, power, *[1] * 9] for label, offset in ships for ts, power, *_ in ROWS]
    long = [[ts + offset, label, tag, value] for ts, tag, value in LONG for label, offset in ships]
    for rows in ([["time", column, POWER, *unmapped], *wide], [["time", column, "tag", "value"], *long]):
        rejection = read(tmp_path, write(rows)).notes[1].rejection
        assert f"more than one ship: column '{column}' has {labels[0]}, {labels[1]}" in rejection


@each_format
def test_a_title_that_names_the_ship_is_not_the_header(tmp_path, write):
    titles = [["Vessel", "Aurora", "IMO", 9111111], ["Period", "2025-03-14 00:00", "", ""]]
    assert_clean(read(tmp_path, write([*titles, HEADER, *([cell or "" for cell in row] for row in ROWS)])))


def test_unicode_forms_of_one_name_are_one_ship(tmp_path):
    names = ["Hélène", unicodedata.normalize("NFD", "Hélène"), "MV HÉLÈNE"] * 2
    rows = [[name, *(cell or "" for cell in row)] for name, row in zip(names, ROWS, strict=True)]
    assert_clean(read(tmp_path, write_csv([["ship", *HEADER], *rows])))


def test_two_ships_in_separate_tables_of_one_file_are_rejected(tmp_path):
    tables = [[["time", "imo", POWER], [MARCH + timedelta(day), 9111111 + day, 5000]] for day in (0, 1)]
    for content in (workbook(*tables), archive({"a.csv": write_csv(tables[0]), "b.csv": write_csv(tables[1])})):
        assert "more than one ship" in read(tmp_path, content).notes[1].rejection


def test_two_ships_under_an_unknown_column_name_are_rejected(tmp_path):
    rows = [[ts, imo, tag, value + imo % 10] for ts, tag, value in LONG for imo in (9111111, 9222222)]
    rejection = read(tmp_path, write_csv([["time", "asset", "tag", "value"], *rows])).notes[1].rejection
    assert "column 'asset' tells them apart" in rejection and "one file for each ship" in rejection


@each_format
def test_one_ship_lands_whatever_its_spelling_and_name(tmp_path, write):
    labels = [(9111111, "Aurora"), ("IMO 9111111", "AURORA"), ("", ""), *[(9111111, "Renamed")] * 3]
    rows = [[*label, *(cell or "" for cell in row)] for label, row in zip(labels, ROWS, strict=True)]
    header = ["imo", "vessel", *HEADER]
    assert_clean(read(tmp_path, write([header, *rows[:3], header, *rows[3:]])))


def make_typed_rows(integer_column, float_column, quality_column="dataintegrity"):
    """Power is logged as an integer, and one more exhaust temperature has bad quality."""
    rows = [
        [tag, *((int(value), None) if tag == POWER else (None, value)), 192, epoch(ts) * 1000]
        for ts, tag, value in LONG
    ]
    rows.append([EXHAUST, None, 240.0, 500, epoch(ROWS[2][0]) * 1000])
    return [["tag", integer_column, float_column, quality_column, "timestamp"], *rows]


def write_null_csv(rows):
    return long_text([["NULL" if cell is None else cell for cell in row] for row in rows])


def write_parquet(rows):
    return parquet(pl.DataFrame(rows[1:], rows[0], orient="row"))


@pytest.mark.parametrize("write", [write_null_csv, write_xlsx, write_parquet])
@pytest.mark.parametrize(
    ("columns", "setting"),
    [
        (("intvalue", "floatvalue"), ""),
        (("intvalue", "floatvalue"), 'value_column = "floatvalue"'),
        (("long_v", "dbl_v", "Q"), ""),
        (("count", "analog", "opc_quality"), 'value_column = ["count", "analog"]'),
    ],
)
def test_each_line_takes_the_value_column_that_it_fills(tmp_path, write, columns, setting):
    logs = read(tmp_path, write(make_typed_rows(*columns)), SOURCE + setting)
    assert_clean(logs)
    assert f"1 of bad quality ({EXHAUST})" in message(logs)


def test_the_first_listed_value_column_wins(tmp_path):
    content = f"time,tag,raw,corrected\n{MARCH},{POWER},5000,5100\n{MARCH},{SCAVENGE},1.875,\n"
    logs = read(tmp_path, content, SOURCE + 'value_column = ["corrected", "raw"]')
    assert logs.rows.select(POWER, SCAVENGE).rows() == [(5100, 1.875)]


def test_values_in_an_unlisted_column_are_named(tmp_path):
    logs = read(tmp_path, write_xlsx(make_typed_rows("count", "analog")), SOURCE + 'value_column = "analog"')
    assert f"6 lines of {POWER} have no 'analog'" in message(logs) and needs_attention(logs)
    assert 'value_column = ["analog", "count"]' in message(logs)

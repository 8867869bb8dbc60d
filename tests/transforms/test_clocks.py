from datetime import date, timedelta

import polars as pl
import pytest

from watchkeeper.transforms.clocks import find_first_unconfirmed_day

START = date(2025, 1, 1)
MONTH = dict.fromkeys(range(30), 24)  # row counts by day number


def find_first_number(vessels, delay_days=None):
    """`delay_days` is that of the file that ends on the fleet's last day."""
    last_number = max(max(counts) for counts in vessels)
    rows = [
        (str(index), START + timedelta(number), row_count, delay_days if number == last_number else None, False)
        for index, counts in enumerate(vessels)
        for number, row_count in counts.items()
    ]
    days = pl.DataFrame(rows, ["vessel_id", "day", "row_count", "delay_days", "is_stated"], orient="row")
    day = find_first_unconfirmed_day(days)
    return day and (day - START).days


@pytest.mark.parametrize(("vessels", "delay_days", "expected"), [
    pytest.param([MONTH | {31: 3}], None, 31, id="a few rows two days ahead"),
    pytest.param([MONTH, MONTH | {60: 1}], None, 60, id="one row a month ahead"),
    pytest.param([MONTH, MONTH | {60: 24}], None, 60, id="a full day a month ahead"),
    pytest.param([MONTH | dict.fromkeys(range(35, 125, 10), 2)], None, 35, id="scattered rows"),
    pytest.param([MONTH | dict.fromkeys(range(40, 50), 1)], None, 40, id="one row on each of ten days"),
    pytest.param([MONTH, {90: 2}], None, 90, id="a new ship with only stray rows"),
    pytest.param([MONTH | {44: 1}], 5, 44, id="stray rows in a recent file"),
    pytest.param([MONTH, MONTH | {30: 1}], None, None, id="the only ship with the next day"),
    pytest.param([MONTH, {0: 24, 30: 2}], None, None, id="a silent ship returns on the next day"),
    pytest.param([MONTH | {60: 1}], 1, None, id="a ship returns and reports at once"),
    pytest.param([MONTH | {230: 6}], 20, None, id="a ship returns from a lay-up"),
    pytest.param([MONTH | {35: 23}], None, None, id="a full day after a port stay"),
    pytest.param([MONTH | dict.fromkeys(range(130, 137), 24)], None, None, id="a week after a long silence"),
    pytest.param([MONTH | {50: 24}] * 3, None, None, id="the fleet returns after an outage"),
    pytest.param([dict.fromkeys(range(0, 70, 7), 1)], None, None, id="a weekly log"),
    pytest.param([{0: 1, 60: 24}], None, None, id="a stray row before the first real day"),
])  # fmt: skip
def test_last_days_need_evidence_that_grows_with_the_silence_before_them(vessels, delay_days, expected):
    assert find_first_number(vessels, delay_days) == expected

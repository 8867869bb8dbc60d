"""Which earlier rows a new version withdraws. A log is a dict from the hour to the row's fingerprint."""

from datetime import datetime, timedelta

import polars as pl
import pytest

from watchkeeper.transforms.restatement import find_restated_rows

START, HOUR = datetime(2025, 1, 1), timedelta(hours=1)
STOPPED = 0  # the fingerprint of every row of a stopped engine


def build_log(hours, shift=0, revision=0):
    return {hour + shift: 1 + round(hour * 60) + revision * 10**6 for hour in hours}


def build_frame(file_id, log, value_count):
    frame = pl.DataFrame({"ts": [START + hour * HOUR for hour in log], "fingerprint": list(log.values())})
    return frame.with_columns(file_id=file_id, value_count=value_count, is_running=pl.col("fingerprint") != STOPPED)


def find_withdrawn_hours(earlier, new, value_count=8):
    restatement = find_restated_rows(build_frame(1, earlier, value_count), build_frame(2, new, value_count))
    return sorted((ts - START) / HOUR for ts in restatement.withdrawn["ts"])


DAY, TEN_DAYS = range(24), range(240)
NOONS = range(12, 480, 24)


@pytest.mark.parametrize(("earlier", "new", "expected"), [
    pytest.param(build_log(TEN_DAYS), build_log([5], revision=1), [5], id="one corrected row"),
    pytest.param(build_log(TEN_DAYS), build_log([5, 7]), [], id="two close rows"),
    pytest.param(build_log(TEN_DAYS), build_log([5, 50, 100, 150]), [], id="scattered rows"),
    pytest.param(build_log(TEN_DAYS), build_log(TEN_DAYS[::2]), [], id="half the rate"),
    pytest.param(build_log(DAY), build_log([*DAY[:9], *DAY[10:]]), [9], id="one row left out"),
    pytest.param(build_log(DAY), build_log([*DAY[:9], *DAY[12:]]), [], id="a hole"),
    pytest.param(build_log(NOONS), build_log([*NOONS[:9], *NOONS[10:]]), [NOONS[9]], id="one noon report left out"),
    pytest.param(build_log([*TEN_DAYS, 5.1, 5.2, 5.3]), build_log(TEN_DAYS), [], id="a burst at a higher rate"),
    pytest.param(build_log(DAY), build_log(DAY, 0.5, revision=1), list(DAY[1:]), id="resampled at the same rate"),
    pytest.param(build_log([100]), build_log([0, 168, 336]), [], id="weekly rows"),
])  # fmt: skip
def test_a_stretch_withdraws_rows_only_at_the_rate_of_the_log(earlier, new, expected):
    assert find_withdrawn_hours(earlier, new) == expected


PORT_STAY = dict.fromkeys(range(24, 48), STOPPED)
FROZEN = dict.fromkeys(DAY, 7)


def shift_log(log, hours):
    return {hour + hours: fingerprint for hour, fingerprint in log.items()}


@pytest.mark.parametrize(("earlier", "new", "expected"), [
    pytest.param(build_log(DAY, 744), build_log(DAY), range(744, 768), id="wrong month"),
    pytest.param(build_log(DAY), build_log(DAY, 24), DAY, id="a day too early"),
    pytest.param(build_log(range(6)), build_log(range(6), 2), range(6), id="time zone of a short file"),
    pytest.param(build_log(DAY[:-1]) | build_log([23], -8760), build_log(DAY), [23 - 8760], id="year of one row"),
    pytest.param(build_log([12], 744), build_log([12]), [756], id="one noon report"),
    pytest.param(build_log(DAY, 744), build_log(DAY[:14]), range(744, 758), id="a half-copied correction"),
    pytest.param(
        build_log(TEN_DAYS) | build_log(range(240, 243), 744), build_log(range(24, 270)), range(984, 987), id="rolling"
    ),
    pytest.param(
        shift_log(build_log(DAY) | PORT_STAY, 744), build_log(DAY) | PORT_STAY | {48: STOPPED}, range(744, 792),
        id="with a port stay",
    ),
    pytest.param(PORT_STAY, shift_log(PORT_STAY, 744), [], id="two port stays"),
    pytest.param({12: STOPPED}, {756: STOPPED}, [], id="two noon reports in port"),
    pytest.param(FROZEN, shift_log(FROZEN, 744), [], id="a frozen logger"),
    pytest.param({12: 7}, {36: 7}, [], id="a noon report copied the next day"),
    pytest.param(build_log(DAY), build_log(range(744, 768)) | build_log([3], 747), [], id="one coincidence"),
    pytest.param(
        {hour: 1 + hour % 24 for hour in range(72)}, {hour: 1 + hour % 24 for hour in range(24, 96)}, [],
        id="a rolling export of a daily cycle",
    ),
])  # fmt: skip
def test_equal_values_withdraw_rows_only_where_a_time_was_corrected(earlier, new, expected):
    assert find_withdrawn_hours(earlier, new) == list(expected)


def test_one_equal_cell_is_no_evidence_of_a_corrected_time():
    assert find_withdrawn_hours(build_log([12], 744), build_log([12]), value_count=1) == []

import numpy as np
import pytest

from watchkeeper.models.diagnosis.forecast import forecast


@pytest.mark.parametrize("power", [1, 2])
def test_intervals_are_narrow_and_hold_the_true_day(power):
    rng, held, widths = np.random.default_rng(power), [], []
    for _ in range(150):
        age, due = int(rng.integers(25, 50)), 60
        days = np.arange(-age - 30.0, 1)
        share = (np.maximum(days + age, 0) / due) ** power + rng.normal(0, 0.02, len(days))
        ahead = forecast(days, share, np.full(len(days), 24.0), opened=12 - age)
        held += [ahead.soonest <= due - age <= ahead.latest] if ahead else []
        widths += [(ahead.latest - ahead.soonest) / (due - age)] if ahead else []
    assert len(held) > 120
    assert np.mean(held) >= 0.7
    assert np.median(widths) < 0.6


def test_no_forecast_for_a_step_or_a_plateau():
    days, noise = np.arange(-80.0, 1), np.random.default_rng(0).normal(0, 0.02, 81)
    for share in (0.5 * (days > -30), np.clip((days + 60) / 80, 0, 0.5)):
        assert forecast(days, share + noise, np.full(81, 24.0), opened=-50 if share[40] else -29) is None


def test_no_forecast_for_a_step_that_wanders_with_the_load():
    days = np.arange(-60.0, 1)
    for seed in range(40):
        rng = np.random.default_rng(seed)
        share = (days > -15) * (0.55 + 0.006 * (days + 15)) + rng.normal(0, 0.02, len(days))
        assert forecast(days, share, np.full(len(days), 24.0), opened=-14) is None


def test_an_interval_ends_within_ten_years_however_doubtful_the_size_is():
    days = np.arange(-19.0, 1)
    ahead = forecast(days, 0.3 * (days + 20) / 20, np.full(20, 24.0), -15, doubt=0.4)
    assert ahead.likely < 365
    assert ahead.latest == 3650

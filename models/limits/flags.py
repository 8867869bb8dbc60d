"""The limit check's verdict laid over one day's charts, so that diagnosis reads one row for each monitor."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from watchkeeper.models.detection.monitors import Monitor
from watchkeeper.models.detection.signals import Mask, expand_to_sensors
from watchkeeper.models.limits.check import Verdict
from watchkeeper.transforms.status import Basis

CONTROL_SIGMAS = 3.5  # standard deviations in the control limit of a day that is judged without a model
# Of an exceedance: what a chart must show to speak for it, against its own model and against a shop test.
SHOWN_SHARES = (0.5, 0.9)


class MergedFlags(NamedTuple):
    columns: dict[str, Any]  # by monitor, under the names of `ewma_flags`
    is_withheld: Mask  # a model that has missed a gross change must not learn it


def merge_verdict(
    charts: Mapping[str, Any], verdict: Verdict, monitors: Sequence[Monitor], has_model: Mask
) -> MergedFlags:
    """The limit check speaks for a monitor whose chart missed an exceedance, or where no chart could judge."""
    residual, is_charted = verdict.measured - verdict.expected, charts["hours"] > 0
    direction, is_alarm = np.sign(residual), verdict.is_exceeded | verdict.is_standing_alert
    is_shown = (
        is_charted
        & (
            direction * (charts["measured"] - charts["expected"])
            >= np.where(has_model, *SHOWN_SHARES) * np.abs(residual)
        )
        & (direction * charts["slow_ewma"] > charts["slow_limit"])
        & (verdict.basis != Basis.LIMIT.value)
    )
    is_missed = is_alarm & ~is_shown
    is_unsound = (is_missed | (~is_charted & verdict.is_followed & verdict.is_outside)) & ~verdict.is_standing_alert
    in_air_path, is_symptom = np.array([(each.in_air_path, each.symptom) for each in monitors]).T
    # The air path's tests are read together, so one that is unsound brings in the others, on the same footing.
    with_air_path = is_symptom & (is_unsound & in_air_path).any()
    is_provisional = verdict.is_provisional & ~has_model & (~is_charted | _is_too_wide(charts, verdict, monitors))
    is_filled = is_provisional | (~is_charted & verdict.is_followed)
    is_used = is_missed | is_filled | (with_air_path & in_air_path & ~(is_charted & has_model) & ~is_shown)
    is_used &= verdict.hours > 0
    # The allowances bound only a change towards a fault, so one the other way is never flagged.
    control_limit = np.fmax(verdict.control_limit, np.abs(residual) * ~verdict.is_outside)
    columns = {
        **{
            name: getattr(verdict, name)
            for name in ("measured", "expected", "hours", "load_pct", "basis", "predictors")
        },
        **dict.fromkeys(("slow_ewma", "fast_ewma"), residual),
        "slow_limit": control_limit,
        "slow_spread": verdict.control_limit / CONTROL_SIGMAS,
        "fast_limit": 2 * control_limit,
    }
    columns = {name: np.where(is_used, values, charts[name]) for name, values in columns.items()}
    is_withheld = expand_to_sensors(monitors, is_unsound | verdict.is_pending) | with_air_path
    return MergedFlags(
        columns | {"past_limit": is_alarm, "is_too_wide": _is_too_wide(columns, verdict, monitors) & ~is_alarm},
        is_withheld,
    )


def _is_too_wide(flags: Mapping[str, Any], verdict: Verdict, monitors: Sequence[Monitor]) -> Mask:
    """Whether a test has passed that could not have failed at its limit for action, and so has not judged."""
    scale = np.where([each.relative for each in monitors], np.abs(flags["expected"]) + 1e-12, 1)
    least = np.maximum(verdict.action_limit * scale, np.abs(flags["slow_ewma"]))
    return np.asarray((flags["hours"] > 0) & (flags["slow_limit"] > least))

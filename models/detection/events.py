"""What a stated baseline, a rebaseline and maintenance do to detection."""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np

from watchkeeper.models.detection.chart import Chart
from watchkeeper.models.detection.monitors import Monitor
from watchkeeper.models.detection.state import State
from watchkeeper.transforms.channels import COMPONENTS
from watchkeeper.transforms.history import Event, History


def apply_events(day: date, history: History, monitors: Sequence[Monitor], state: State, chart: Chart) -> None:
    if history.baseline and history.baseline[0] == day:
        state.limits.sound_days.reduce_weight(list(range(len(monitors))))  # the days before are not known to be sound
    for event in history.on(day, "rebaseline"):
        _apply_rebaseline(event, monitors, state)
    # An event has a date but no hour, so its own day may still hold readings from before the work.
    for event in history.on(day, "maintenance") + history.on(day - timedelta(1), "maintenance"):
        own = np.array([event.concerns(each.component, *each.sensors) for each in monitors])
        in_air_path = event.component in COMPONENTS and COMPONENTS[event.component].air_path
        chart.restart(own | (chart.symptom & in_air_path))


def _apply_rebaseline(event: Event, monitors: Sequence[Monitor], state: State) -> None:
    """A monitor that is only expected from the event's sensor keeps a deviation that the sensor cannot explain."""
    own = [index for index, each in enumerate(monitors) if event.concerns(each.component, *each.own_sensors)]
    dependent = [
        index
        for index, each in enumerate(monitors)
        if index not in own
        and event.component in each.sensors
        and not state.limits.was_outside[index]
        and abs(state.chart.slow[index]) <= each.compute_sensor_effect(event.component)
    ]
    state.restart_baselines(own + dependent, event.day, event.until)
    state.prior.waive(own)
    state.limits.accept_levels(own, np.array([event.component in each.own_sensors for each in monitors]))
    state.limits.sound_days.reduce_weight(dependent)

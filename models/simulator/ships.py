"""What is simulated: one engine of one ship, its life and what goes wrong with it."""

from dataclasses import dataclass, field
from datetime import date, timedelta

from watchkeeper.models.simulator.faults import Fault
from watchkeeper.models.simulator.voyages import Life
from watchkeeper.transforms.channels import MAIN, Engine


def two_stroke(cylinders: int) -> Engine:
    """An S50MC-C, which gives 1,580 kW a cylinder at 127 rpm."""
    return Engine(cylinders, 1580 * cylinders, 127)


def four_stroke(cylinders: int, constant_speed: bool = False) -> Engine:
    """An L46B, which gives 975 kW a cylinder at 500 rpm."""
    return Engine(cylinders, 975 * cylinders, 500, strokes=4, constant_speed=constant_speed)


@dataclass(frozen=True)
class Ship:
    vessel_id: str
    seed: int
    days: int
    engine: Engine = field(default_factory=lambda: two_stroke(6))
    start: date = date(2025, 1, 1)
    step_seconds: int = 60
    faults: tuple[Fault, ...] = ()
    dirty: bool = True
    exhaust_step_c: float = 0.1  # the exhaust sensors' resolution
    baseline_days: int = 60  # 0 where none is stated
    engine_id: str = MAIN  # a vessel with several engines is one `Ship` for each
    voyage_seed: int | None = None  # for engines that sail together
    life: Life = field(default_factory=Life)
    missing: tuple[str, ...] = ()  # channels that it does not log
    further: bool = False  # whether it logs its turbine's temperatures, its oil and its jacket water too
    type_seed: int | None = None  # sisters share one, and with it their design
    has_shop_test: bool = False  # that of the first engine of its type

    @property
    def baseline(self) -> tuple[date, date]:
        return self.start, self.start + timedelta(self.baseline_days - 1)

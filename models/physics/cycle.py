"""A turbocharged diesel engine in steady running.

The turbocharger settles at the pressure where the turbine's work equals the compressor's. The fuel's heat, over the
air that then flows, sets the exhaust temperature. A fault changes one number, and all its symptoms follow.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Value = float | NDArray[np.float64]

KELVIN, ISO_C, ISO_BAR = 273.15, 25.0, 1.0
BAR_PER_MMWC = 9.80665e-5
AIR_EXPONENT, GAS_EXPONENT = 0.286, 0.255  # 1 less the inverse of the ratio of specific heats
GAS_HEAT_CAPACITY = 1.09  # kJ/kg·K
ROUNDS = 12  # of the balance, which leave an error under 0.1% above a quarter load


@dataclass(frozen=True)
class Design:
    """An engine at full load in ISO conditions. The defaults are those of a two-stroke such as MAN's S50MC-C."""

    strokes: int = 2
    scavenge_bar: float = 2.55
    air_kg_kwh: float = 8.5
    fuel_g_kwh: float = 173
    exhaust_kj_kwh: float = 3300  # the heat that reaches the turbine
    outlet_share: float = 0.92  # of the gas's rise in temperature, that a cylinder's thermocouple sees
    turbine_pressure_share: float = 0.93  # of the scavenge pressure
    compressor_efficiency: float = 0.82
    part_load_gain: float = -0.07  # the turbine's efficiency falls away from its design point, unless pulses drive it
    turbocharger_rpm: float = 15_000
    filter_mmwc: float = 70
    cooler_mmwc: float = 190
    cooler_difference_c: float = 12
    back_pressure_mmwc: float = 300


TWO_STROKE = Design()
# Sized to the shop test of a Wärtsilä 6L46B at 85% load, above which its waste gate opens.
FOUR_STROKE = Design(
    strokes=4,
    scavenge_bar=3.35,
    air_kg_kwh=6.6,
    fuel_g_kwh=192,
    exhaust_kj_kwh=3250,
    outlet_share=0.73,
    turbine_pressure_share=0.74,
    compressor_efficiency=0.83,
    part_load_gain=0.22,
    turbocharger_rpm=22_300,
    cooler_mmwc=300,
    cooler_difference_c=9,
    back_pressure_mmwc=150,
)


@dataclass(frozen=True)
class Conditions:
    """How an engine is run, and the state that it is in. From `turbine` on, each is 1 for a sound engine."""

    load: Value  # share of the rated power
    speed: Value  # and of the rated speed
    air_c: Value = ISO_C
    water_c: Value = ISO_C
    barometer_bar: Value = ISO_BAR
    assistance: Value = 0.0  # the pressure ratio that auxiliary blowers or an open bypass add, less 1
    turbine: Value = 1.0  # its efficiency
    compressor: Value = 1.0  # likewise
    nozzle: Value = 1.0  # the turbine's flow area
    rotor: Value = 1.0  # the turbocharger's speed for a given work
    filter: Value = 1.0  # its resistance
    cooler_air_side: Value = 1.0  # likewise
    cooler_water_side: Value = 1.0  # the cooler's resistance to heat
    back_pressure: Value = 1.0
    fuel: Value = 1.0  # the fuel that a kWh takes. The heat of any more leaves with the exhaust.
    outlet: Value = 1.0  # the share of the heat that the cylinders' thermocouples see

    def changed(self, by: Mapping[str, float]) -> Conditions:
        return replace(self, **{name: getattr(self, name) + amount for name, amount in by.items()})


class Running(NamedTuple):
    """What its sensors would read, if they were perfect."""

    scav_air_pressure_bar: Value
    exhaust_temp_mean_c: Value
    turbocharger_speed_rpm: Value
    air_cooler_pressure_drop_mmwc: Value
    air_cooler_temp_difference_c: Value
    air_filter_pressure_drop_mmwc: Value
    turbine_inlet_temp_c: Value
    turbine_outlet_temp_c: Value
    fuel_consumption_g_kwh: Value
    scav_air_temp_c: Value
    turbine_back_pressure_mmwc: Value


def sound_engine(strokes: int, constant_speed: bool, load: Value) -> tuple[Design, Conditions]:
    """The usual one of its kind, in ISO conditions."""
    return TWO_STROKE if strokes == 2 else FOUR_STROKE, Conditions(load, 1.0 if constant_speed else np.cbrt(load))


def run(design: Design, now: Conditions) -> Running:
    """Flows, and the cooler's duty, are shares of those at the design point."""
    rated = _Rated(design)
    consumption = _part_load_consumption(now.load)
    heat = rated.gas_rise * now.load * (consumption + (now.fuel - 1) / rated.exhaust_share)
    inlet_k, water_k = now.air_c + KELVIN, now.water_c + KELVIN
    flow: Value = now.load**0.8
    scavenge: Value = now.barometer_bar + design.scavenge_bar * now.load**1.3
    rise: Value = rated.air_rise * now.load**0.8
    for _ in range(ROUNDS):
        duty = flow**0.6 * (inlet_k + rise - water_k) / rated.air_rise
        difference = design.cooler_difference_c * now.cooler_water_side * duty
        scavenge_k = water_k + difference
        after_turbine = now.barometer_bar + design.back_pressure_mmwc * BAR_PER_MMWC * now.back_pressure * flow**2
        density = scavenge / rated.scavenge * rated.scavenge_k / scavenge_k
        nozzle = rated.nozzle * now.nozzle
        if design.strokes == 2:  # the ports are open at both ends, so the turbine's nozzle sets the flow
            before_turbine = after_turbine + design.turbine_pressure_share * np.maximum(scavenge - after_turbine, 1e-3)
            passage = nozzle * np.sqrt(before_turbine**2 - after_turbine**2)
            gas_k = (heat / passage / 2 + np.sqrt((heat / passage / 2) ** 2 + scavenge_k)) ** 2
            flow = passage / np.sqrt(gas_k)
        else:  # the pistons pump it, and the nozzle sets the pressure that they work against
            flow = now.speed * density
            gas_k = scavenge_k + heat / flow
            before_turbine = np.sqrt(after_turbine**2 + gas_k * (flow / nozzle) ** 2)
        drop = gas_k * (1 - (after_turbine / before_turbine) ** GAS_EXPONENT)
        drop *= rated.turbine_efficiency * now.turbine * (rated.scavenge / scavenge) ** design.part_load_gain
        rise = drop * GAS_HEAT_CAPACITY
        ratio = (1 + rise * design.compressor_efficiency * now.compressor / inlet_k) ** (1 / AIR_EXPONENT)
        filter_mmwc = design.filter_mmwc * now.filter * flow**2 * inlet_k / (ISO_C + KELVIN)
        cooler_mmwc = design.cooler_mmwc * now.cooler_air_side * flow**2 / density
        delivered = (now.barometer_bar - filter_mmwc * BAR_PER_MMWC) * ratio - cooler_mmwc * BAR_PER_MMWC
        scavenge = delivered * (1 + now.assistance)
    return Running(
        scav_air_pressure_bar=scavenge - now.barometer_bar,
        exhaust_temp_mean_c=scavenge_k + design.outlet_share * now.outlet * (gas_k - scavenge_k) - KELVIN,
        turbocharger_speed_rpm=design.turbocharger_rpm * now.rotor * np.sqrt(rise / rated.air_rise),
        air_cooler_pressure_drop_mmwc=cooler_mmwc,
        air_cooler_temp_difference_c=difference,
        air_filter_pressure_drop_mmwc=filter_mmwc,
        turbine_inlet_temp_c=gas_k - KELVIN,
        turbine_outlet_temp_c=gas_k - drop - KELVIN,
        fuel_consumption_g_kwh=design.fuel_g_kwh * consumption * now.fuel,
        scav_air_temp_c=scavenge_k - KELVIN,
        turbine_back_pressure_mmwc=(after_turbine - now.barometer_bar) / BAR_PER_MMWC,
    )


def _part_load_consumption(load: Value) -> Value:
    """Fuel per kWh is least near three quarters of the rated power."""
    return 1 + 0.22 * ((load - 0.75) ** 2 - 0.25**2)


class _Rated:
    """The design point, and the nozzle and turbine efficiency with which it balances."""

    def __init__(self, design: Design) -> None:
        self.exhaust_share = design.exhaust_kj_kwh / (42.7 * design.fuel_g_kwh)  # of the fuel's heat
        self.scavenge, self.scavenge_k = ISO_BAR + design.scavenge_bar, ISO_C + KELVIN + design.cooler_difference_c
        ratio = (self.scavenge + design.cooler_mmwc * BAR_PER_MMWC) / (ISO_BAR - design.filter_mmwc * BAR_PER_MMWC)
        self.air_rise = (ISO_C + KELVIN) * (ratio**AIR_EXPONENT - 1) / design.compressor_efficiency
        self.gas_rise = design.exhaust_kj_kwh / design.air_kg_kwh / GAS_HEAT_CAPACITY
        gas_k, after = self.scavenge_k + self.gas_rise, ISO_BAR + design.back_pressure_mmwc * BAR_PER_MMWC
        before = after + design.turbine_pressure_share * (self.scavenge - after)
        self.nozzle = np.sqrt(gas_k / (before**2 - after**2))
        self.turbine_efficiency = self.air_rise / GAS_HEAT_CAPACITY / (gas_k * (1 - (after / before) ** GAS_EXPONENT))

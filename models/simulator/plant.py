"""One simulated engine and its sensors. Each seed has its own design, habits, noise and drift."""

import numpy as np
from numpy.typing import NDArray

from watchkeeper.models.physics.cycle import Conditions, Design, Running, run
from watchkeeper.models.simulator.builds import draw_design, individual, type_design
from watchkeeper.models.simulator.faults import KINDS
from watchkeeper.models.simulator.ships import Ship
from watchkeeper.models.simulator.voyages import Sailing, Series, lagged, spells, wander

AT_REST_C = 45  # of an exhaust that has cooled
DEAD_BAND = 0.01  # of rated power, either side of a switch's setting
FOULING = ("filter", "cooler_air_side", "cooler_water_side")


def _below(load: Series, setting: float) -> Series:
    """A switch, which stays as it was while the load is near its setting."""
    decided = np.where(np.abs(load - setting) > DEAD_BAND, np.arange(len(load)), 0)
    return np.asarray(load[np.maximum.accumulate(decided)] < setting, np.float64)


class Plant:
    """`build` draws what is fixed for this engine, and `noise` what varies with time."""

    def __init__(
        self, ship: Ship, days: Series, sailing: Sailing, build: np.random.Generator, noise: np.random.Generator
    ) -> None:
        self.ship, self.days, self.sailing, self.build, self.noise = ship, days, sailing, build, noise
        self.step_minutes, life = ship.step_seconds / 60, ship.life
        ordered = lagged(sailing.ordered_load, self.step_minutes, 2)
        swell = (0.003 + 0.012 * sailing.roughness) * wander(noise, days, 0.1)
        self.load = ordered * (1 + 0.04 * sailing.roughness + swell)
        self.running = np.clip(ordered / 0.03, 0, 1)
        hull = 1 - 0.01 * sailing.roughness + 0.02 * sailing.in_ballast - 0.008 * days / 365  # it fouls
        self.speed = self.running if ship.engine.constant_speed else np.cbrt(ordered) * hull
        self.on_gas = (spells(noise, days, 1, 8)[1] > -0.3) & life.dual_fuel
        self.cut_out = days >= (np.inf if life.cut_out_from is None else life.cut_out_from)
        self.exhaust_errors: dict[str, Series] = {}

    def modes(self) -> NDArray[np.str_]:
        fuel = np.where(self.on_gas, "gas", "diesel")
        return np.where(self.cut_out, np.char.add(fuel, ", cut out"), fuel)

    def change(self, part: str, cylinder: int | None = None) -> Series:
        """What the planted faults do to one part."""
        total = np.zeros(len(self.days))
        for fault in self.ship.faults:
            if part in KINDS[fault.name].changes and fault.cylinder == cylinder:
                total += KINDS[fault.name].changes[part] * fault.severity(self.days, self.ship.start)
        return total

    def drift(self, low: float, high: float) -> Series:
        """Change over hours that no logged channel explains."""
        return self.build.uniform(low, high) * wander(self.noise, self.days, self.build.uniform(4, 14))

    def sensor(self, values: Series, noise: float | Series, step: float) -> Series:
        return np.asarray(np.round((values + noise * self.noise.standard_normal(len(values))) / step) * step)

    def design(self) -> Design:
        own = draw_design(self.build, self.ship.engine.strokes)
        return own if self.ship.type_seed is None else type_design(self.ship)

    def conditions(self) -> tuple[Conditions, Series]:
        """What the engine meets at each time, and the heat in a kilogram of its fuel as a share of the usual."""
        build, noise, days, sailing = self.build, self.noise, self.days, self.sailing
        # The crew washes the turbine weekly and changes the filter monthly, and logs neither.
        since_wash, since_filter = spells(noise, days, 6, 9)[0] / 7, spells(noise, days, 25, 35)[0] / 30
        bunker_heat, bunker_burn = (spells(np.random.default_rng(build.integers(2**32)), days, 15, 40)[1] for _ in "hb")
        hotel = build.uniform(0.02, 0.04) * (spells(noise, days, 3, 12)[1] > -0.5) * self.ship.life.shaft_generator
        load = np.maximum(self.load, 0.02) + hotel
        # Dirt costs a real engine more than the model's: at full size, up to 2% of scavenge pressure and 15 °C in all.
        dirt = sum(self.change(part) for part in FOULING) / 0.8
        conditions = Conditions(
            load=load,
            speed=np.maximum(self.speed, 0.25),
            air_c=sailing.air_c,
            water_c=sailing.water_c,
            barometer_bar=sailing.barometer_bar,
            assistance=self.assistance(load),
            turbine=1 + self.change("turbine") - build.uniform(0.002, 0.005) * since_wash + self.drift(0.001, 0.002),
            compressor=1 + self.change("compressor") - build.uniform(0, 0.009) * dirt,
            nozzle=(1 - 0.2 * self.cut_out) * (1 + 0.06 * self.on_gas) * (1 + self.waste_gate(load)),
            rotor=1 + self.change("rotor") + self.drift(0.001, 0.002),
            filter=1 + self.change("filter") + build.uniform(0.04, 0.14) * since_filter,
            cooler_air_side=1 + self.change("cooler_air_side"),
            cooler_water_side=1 + self.change("cooler_water_side") + self.drift(0.01, 0.03),
            back_pressure=1 + self.change("back_pressure"),
            fuel=1 + 0.001 * bunker_burn,
            outlet=1 + self.change("outlet") + 0.003 * bunker_burn + build.uniform(0, 0.02) * dirt + 0.08 * self.on_gas,
        )
        return conditions, (1 + 0.01 * bunker_heat) * (1 + 0.17 * self.on_gas)

    def assistance(self, load: Series) -> Series:
        """A two-stroke's blowers run below a third of its load. A four-stroke's bypass opens around half."""
        cut_in, gain = self.build.uniform(0.32, 0.38), self.build.uniform(0.035, 0.05)
        if self.ship.engine.strokes == 2:
            return gain * _below(load, cut_in)
        return gain * (_below(load, cut_in + 0.25) - _below(load, cut_in)) * (not self.ship.engine.constant_speed)

    def waste_gate(self, load: Series) -> Series:
        return np.asarray(0.6 * np.maximum(load - 0.85, 0) * (self.ship.engine.strokes == 4))

    def readings(self) -> dict[str, Series]:
        engine, life, running, rated_kw = self.ship.engine, self.ship.life, self.running, self.ship.engine.mcr_power_kw
        conditions, heat = self.conditions()
        own = individual(self.ship.seed, self.ship.type_seed is not None)
        true = run(self.design(), conditions.changed(own.changes))
        fuel = conditions.load * rated_kw * true.fuel_consumption_g_kwh / 1000 / heat * running
        power = self.load * rated_kw * (own.power_gain + self.change("power_gain") + self.drift(0.001, 0.003))
        if engine.estimated_power:  # the rack follows the fuel's volume, and the pumps wear
            power = power / heat * (1 + 0.015 * wander(self.noise, self.days, 24 * 30))
        scavenge = true.scav_air_pressure_bar * running + self.change("scavenge_zero") + self.drift(0.001, 0.003)
        turbocharger = true.turbocharger_speed_rpm * running * (1 + self.change("pick_up_gain"))
        difference = lagged(true.air_cooler_temp_difference_c * running, self.step_minutes, 6) + self.drift(0.05, 0.15)
        cooler, air_filter = (
            each * running * (1 + self.drift(0.01, 0.03))
            for each in (true.air_cooler_pressure_drop_mmwc, true.air_filter_pressure_drop_mmwc)
        )
        channels = {
            "shaft_speed_rpm": self.sensor(self.speed * engine.mcr_speed_rpm, 0.2 * running, 0.1),
            "shaft_power_kw": self.sensor(power, 0.003 * rated_kw * running, 1),
            "scav_air_pressure_bar": self.sensor(scavenge, 0.008 * running, 0.001),
            **self.exhausts(true),
            "turbocharger_speed_rpm": self.sensor(turbocharger, 30 * running, 1),
            "air_cooler_pressure_drop_mmwc": self.sensor(cooler, 1.5 * running, 0.1),
            "air_cooler_temp_difference_c": self.sensor(difference, 0.2, 0.1),
            "air_filter_pressure_drop_mmwc": self.sensor(air_filter, 0.6 * running, 0.1),
            "air_inlet_temp_c": self.sensor(self.sailing.air_c, 0.2, 0.1),
            "cooling_water_inlet_temp_c": self.sensor(self.sailing.water_c, 0.15, 1 if life.central_cooling else 0.1),
            "fuel_flow_kg_h": self.sensor(fuel * (1 + self.drift(0.003, 0.008)), 0.005 * fuel, 0.1),
        }
        return channels | (self.further(true) if self.ship.further else {})

    def warmed(self, gas_c: Series, minutes: float) -> Series:
        return lagged(AT_REST_C + (gas_c - AT_REST_C) * self.running, self.step_minutes, minutes)

    def exhausts(self, true: Running) -> dict[str, Series]:
        mean, minutes = true.exhaust_temp_mean_c + self.drift(0.7, 1.5), self.build.uniform(5, 10)
        at_power, cylinders = self.load > 0.25, {}
        for number, name in enumerate(self.ship.engine.exhaust_channels, 1):
            offset = self.build.normal(0, 9) + self.build.normal(0, 10) * (self.load - 0.6)
            offset += self.build.normal(0, 6) * self.on_gas + self.drift(0.7, 1.5)
            actual = self.warmed(mean + offset + self.change("cylinder", number) * (0.76 + 0.4 * self.load), minutes)
            jitter = self.change("jitter", number) * (actual[at_power].std() if at_power.any() else 0)
            cylinders[name] = self.sensor(
                actual, np.hypot(self.build.uniform(0.5, 0.9), jitter), self.ship.exhaust_step_c
            )
            self.exhaust_errors[name] = cylinders[name] - actual
        return cylinders

    def further(self, true: Running) -> dict[str, Series]:
        """Thermostats hold the oil and the jacket water, which are logged in whole degrees."""
        inlet, outlet = (
            self.warmed(each + self.drift(0.7, 1.5), 8)
            for each in (true.turbine_inlet_temp_c, true.turbine_outlet_temp_c)
        )
        return {
            "turbine_inlet_temp_c": self.sensor(inlet, 0.7, 0.1),
            "turbine_outlet_temp_c": self.sensor(outlet, 0.7, 0.1),
            "lube_oil_temp_c": self.sensor(45 + 2 * self.load + self.drift(0.1, 0.3), 0.05, 1),
            "jacket_water_outlet_temp_c": self.sensor(84 + self.load + self.drift(0.1, 0.3), 0.05, 1),
        }

"""A shop test's load points: checked, with what follows from them filled in, or drawn from a sister's readings."""

import polars as pl

from watchkeeper.transforms import iso
from watchkeeper.transforms.channels import AIR, FUEL, MODE, POWER, WATER, Engine

MEAN_EXHAUST, FUEL_PER_KWH, CALORIFIC_VALUE = "exhaust_temp_mean_c", "fuel_consumption_g_kwh", "calorific_value_mj_kg"
# What a shop test may give beside channels, each with its plausible span. Its fuel per kWh is ISO-corrected already.
FIGURES = {MEAN_EXHAUST: (60, 750), FUEL_PER_KWH: (100, 500), CALORIFIC_VALUE: (15, 60)}
LEAST_TOP_LOAD = 0.15  # a test that never reaches this share of the rated power has it in another unit
BAND_PCT, FEWEST_HOURS = 5, 3  # of a sister's load, for one point


class Implausible(ValueError):
    """Load points that no such engine gives."""


def completed(points: pl.DataFrame, engine: Engine) -> pl.DataFrame:
    """In order of load, each with a mode, air and water. A temperature that was not taken is its neighbours'."""
    points = points.select(each for each in points if each.count() or each.name == POWER)
    _check(points, engine)
    nothing = {MODE: pl.lit(None, pl.String), **dict.fromkeys((AIR, WATER, CALORIFIC_VALUE), pl.lit(None, pl.Float64))}
    points = points.with_columns(**{name: each for name, each in nothing.items() if name not in points})
    derived = {
        name: pl.col(each.difference_of[0]) - pl.col(each.difference_of[1])
        for name, each in engine.catalogued.items()
        if each.difference and each.difference_of[0] in points and points[each.difference_of[1]].count()
    }
    if FUEL in points:
        derived[FUEL_PER_KWH] = corrected_fuel()
    if MEAN_EXHAUST in points:
        derived |= dict.fromkeys(engine.exhaust_channels, pl.col(MEAN_EXHAUST))
    weather = pl.col(AIR, WATER).interpolate_by(POWER).forward_fill().backward_fill().fill_null(iso.REFERENCE_C)
    points = points.drop_nulls(POWER).sort(POWER).with_columns(weather)
    return points.with_columns(**{name: each for name, each in derived.items() if name not in points})


def corrected_fuel() -> pl.Expr:
    """Per kWh, in ISO conditions and with fuel of ISO's calorific value."""
    air, water = (pl.col(name).fill_null(iso.REFERENCE_C) for name in (AIR, WATER))
    heat = (pl.col(CALORIFIC_VALUE) / iso.CALORIFIC_VALUE_MJ_KG).fill_null(1)
    return iso.corrected(1000 * pl.col(FUEL) / pl.col(POWER) * heat, air, water, iso.FUEL)


def _check(points: pl.DataFrame, engine: Engine) -> None:
    load = points[POWER] / engine.mcr_power_kw
    if not (load > LEAST_TOP_LOAD).any():
        raise Implausible(f"No load point is over {LEAST_TOP_LOAD:.0%} of {engine.mcr_power_kw:,g} kW. Check its unit.")
    for values in points.drop(MODE, strict=False):
        channel = engine.catalogued.get(values.name)
        low, high = (channel.low, channel.high) if channel else FIGURES.get(values.name, (-1e30, 1e30))
        too_low = (load > 0.5) & (values < (channel.least_at_power if channel else low))
        for wrong in values.filter(~values.is_between(low, high) | too_low).head(1):
            raise Implausible(f"{values.name} is {wrong:,g}, which no such engine shows. Check it, and its unit.")


def load_points(blocks: pl.DataFrame, engine: Engine) -> pl.DataFrame:
    """An engine's steady blocks as a shop test: their means in each mode and band of load that it has run in for long.

    Only blocks that have all of the engine's usual channels count, so that a point's values belong together.
    """
    usual = [name for name in engine.catalogued if name in blocks and 2 * blocks[name].count() > blocks.height]
    fuel = {FUEL_PER_KWH: corrected_fuel()} if FUEL in usual else {}
    whole = blocks.drop_nulls([POWER, *usual]).with_columns(**fuel)
    band = (100 * pl.col(POWER) / engine.mcr_power_kw / BAND_PCT).round().alias("band")
    means = (pl.col([*usual, *fuel]) * pl.col("minutes")).sum() / pl.col("minutes").sum()
    points = whole.group_by(MODE, band).agg(means.round_sig_figs(5), hours=pl.sum("minutes") / 60)
    points = points.filter(pl.col("hours") >= FEWEST_HOURS).sort(MODE, "band")
    return points.select(*[MODE] * bool(points[MODE].count()), *usual, *fuel)

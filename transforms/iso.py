"""Correction to ISO ambient conditions, with the factors commonly quoted from MAN B&W."""

from typing import Any, NamedTuple

import polars as pl
from numpy.typing import NDArray

REFERENCE_C = 25.0


class IsoFactors(NamedTuple):
    air: float
    water: float
    zero: float  # added to the reading to make it absolute


NONE = IsoFactors(0, 0, 0)
EXHAUST = IsoFactors(-2.446e-3, -0.590e-3, 273)
TURBOCHARGER_SPEED = IsoFactors(-1.68e-3, 0, 0)  # not ISO's: for one pressure ratio, speed goes as the root of T
SCAVENGE_PRESSURE = IsoFactors(2.856e-3, -2.220e-3, 1)
FUEL = IsoFactors(-2e-4, -6e-4, 0)  # per kWh, from MAN B&W's project guides
CALORIFIC_VALUE_MJ_KG = 42.7


def corrected[Values: (pl.Expr, NDArray[Any], float)](
    value: Values, air_c: Values, water_c: Values, factors: IsoFactors
) -> Values:
    change = (air_c - REFERENCE_C) * factors.air + (water_c - REFERENCE_C) * factors.water
    result: Values = value + change * (value + factors.zero)
    return result


def uncorrected[Values: (pl.Expr, NDArray[Any], float)](
    value: Values, air_c: Values, water_c: Values, factors: IsoFactors
) -> Values:
    """What a corrected value would read in such air and water."""
    change = (air_c - REFERENCE_C) * factors.air + (water_c - REFERENCE_C) * factors.water
    result: Values = (value + factors.zero) / (1 + change) - factors.zero
    return result

"""Units as ships spell them, turned into a scale and an offset by pint."""

import re
import unicodedata
from functools import cache
from typing import Any

from watchkeeper.errors import did_you_mean

ATMOSPHERE_BAR = 1.01325

# Marine spellings, in lower case and without spaces or full stops. Anything else goes to pint as it is written.
SPELLINGS = {
    spelling: unit
    for unit, spellings in {
        "degC": "°c degc c cel celsius oc degreec degreesc degreecelsius degreescelsius",
        "degF": "°f degf f fahrenheit degreef degreesf degreefahrenheit degreesfahrenheit",
        "kelvin": "k °k degk kelvin",
        "bar": "bar",
        "mbar": "mbar millibar",
        "Pa": "pa pascal",
        "hPa": "hpa",
        "kPa": "kpa kilopascal",
        "MPa": "mpa megapascal",
        "psi": "psi",
        "atm": "atm",
        "torr": "torr",
        "N/mm**2": "n/mm2",
        "kN/m**2": "kn/m2",
        "inHg": "inhg",
        "mmHg": "mmhg",
        "kgf/cm**2": "kgf/cm2 kgf/cm^2 kg/cm2 kp/cm2",
        "mm_H2O": "mmwc mmh2o mmaq mmwg mmws",
        "cm_H2O": "cmwc cmh2o",
        "inch_H2O": "inwc inh2o",
        "W": "w watt",
        "kW": "kw kilowatt",
        "MW": "mw megawatt",
        "kWh": "kwh",
        "MWh": "mwh",
        "kN*m": "knm kn·m",
        "hp": "hp",
        "metric_horsepower": "ps mhp hpmetric hp(m) metrichp metrichorsepower metric_hp",
        "rpm": "rpm r/min rev/min u/min min-1 min−1 1/min",
        "kilorevolution/minute": "krpm",
        "rps": "rps r/s rev/s hz",
        "rad/s": "rad/s",
        "kg/s": "kg/s",
        "kg/hour": "kg/h kg/hr kgh",
        "tonne/hour": "t/h t/hr mt/h mt/hr",
        "tonne/day": "t/d t/day t/24h mt/day mt/d mt/24h",
        "liter/hour": "l/h l/hr ltr/h lph",
        "liter/minute": "l/min",
        "m**3/hour": "m3/h",
        "gallon/hour": "gph gal/h",
        "percent": "% pct percent",
        "g/kWh": "g/kwh",
        "MJ/kg": "mj/kg",
        "kJ/kg": "kj/kg",
        "mm/s": "mm/s",
        "mm": "mm",
        "second": "s sec secs seconds",
        "millisecond": "ms",
        "minute": "min minutes",
        "hour": "h hr hrs hours",
    }.items()
    for spelling in spellings.split()
}
_REFERENCE = re.compile(r"(m?bar|psi|[hkM]?Pa|kgf?/cm[2²])[\s_-]*\(?(g|gauge|a|abs)\.?\)?", re.IGNORECASE)
_SHARE = re.compile(r"(100 ?)?% ?[a-z ()]*|[a-z]+ ?%", re.IGNORECASE)  # such as "% of MCR"
# Apparent and reactive power have the dimension of power, so pint would convert them to kW as they stand.
_VOLT_AMPERE = re.compile(r"([kmg]|kilo|mega)?v(olt)?[\s._*·-]*a(mp(ere)?s?)?[\s_-]*(r|reactive)?", re.IGNORECASE)
_TWO_MEANINGS = {
    r"[bs]hp": "may mean either horsepower. Write 'PS' for the metric one or 'hp' for the other",
    r"tons?\b.*": "may mean a metric, long or short ton. Write 't', 'long_ton' or 'short_ton'",
}


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    registry.define("mm_H2O = 9.80665 * Pa")
    return registry


def split_reference(unit: str) -> tuple[str, bool]:
    """`bara` and `kPa(g)` as their plain unit, and whether they are absolute."""
    match = _REFERENCE.fullmatch(unit.strip())
    return (match[1], match[2].lower().startswith("a")) if match else (unit, False)


def _spelt(unit: str) -> str | None:
    if _SHARE.fullmatch(unit.strip()):
        return "percent"
    return SPELLINGS.get(re.sub(r"[\s.]", "", unicodedata.normalize("NFKC", unit.replace("º", "°"))).casefold())


def is_unit(text: str) -> bool:
    """Whether it is one of the usual spellings. Pint would take almost any short word for a unit."""
    return _spelt(split_reference(text)[0]) is not None or is_volt_ampere(text)


def is_volt_ampere(unit: str) -> bool:
    """Whether `unit` is one of apparent or reactive power, such as kVA, MVA or kvar."""
    return bool(_VOLT_AMPERE.fullmatch(unit.strip()))


def split_bracketed(tag: str) -> tuple[str, str | None]:
    """`Power [MW]` as its words and its unit."""
    match = re.fullmatch(r"(.*?)[\[(]([^\[]+)[\])]\s*", tag)
    return (match[1], match[2].strip()) if match and is_unit(match[2]) else (tag, None)


def is_percent(unit: str) -> bool:
    return _spelt(unit) == "percent"


def is_duration(unit: str) -> bool:
    return _spelt(unit) in ("millisecond", "second", "minute", "hour")


@cache
def conversion(unit: str, standard: str, difference: bool = False) -> tuple[float, float]:
    """The scale and offset from `unit` to `standard`. A `difference` of 18 °F is one of 10 °C."""
    if is_volt_ampere(unit):
        raise ValueError(
            f"'{unit}' is apparent or reactive power, not {standard}. "
            "Map the active power, or multiply kVA by the power factor in a formula"
        )
    for pattern, advice in _TWO_MEANINGS.items():
        if re.fullmatch(pattern, unit.strip(), re.IGNORECASE):
            raise ValueError(f"'{unit}' {advice}")
    source, target = (_spelt(each) or re.sub(r"(?i)\bmt\b", "tonne", each) for each in (unit, standard))
    if source == target:
        return 1.0, 0.0
    try:
        if not re.fullmatch(r"(?:[\w°/ ]|(?:\*\*|\^)\d(?![\d*^])){1,40}", source):
            raise ValueError(source)
        zero, one = (_registry().Quantity(value, source) for value in (0.0, 1.0))
        if target == "rpm" and "radian" not in str(one.to_root_units().units):
            target = "1/min"  # turns are meant, where pint would count radians
        if difference:
            return (one - zero).to("delta_degC" if target == "degC" else target).magnitude, 0.0
        return one.to(target).magnitude - zero.to(target).magnitude, zero.to(target).magnitude
    except TypeError:  # pint's error for another dimension
        volume = target == "kg/hour" and re.search("liter|gallon|m\\*\\*3", source)
        advice = ". A formula can multiply the volume by the fuel's density" if volume else ""
        raise ValueError(f"'{unit}' cannot be converted to {standard}{advice}") from None
    except Exception:
        raise ValueError(f"'{unit}' is not a known unit.{did_you_mean(unit, SPELLINGS)}") from None

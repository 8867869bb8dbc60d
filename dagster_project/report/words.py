"""How the pages, the mail and the command line put days, chances, costs and names."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from watchkeeper.transforms.channels import signal_label, signal_noun

STATUS_WORDS = {"act": "Act", "watch": "Watch", "normal": "Normal", "not_assessed": "Not assessed"}
DECISION_WORDS = {
    "acknowledge": "Acknowledged",
    "confirmed": "Confirmed",
    "false_alarm": "False alarm",
    "sensor_fault": "Sensor fault",
    "defer": "Deferred",
}
_LASTS = {
    "yes": "Should last until",
    "probably": "Will probably last until",
    "probably not": "Will probably not last until",
    "no": "Will not last until",
    "unknown": "No forecast tells whether it will last until",
}
Record = Mapping[str, Any]


def subject(ship: str, engine: str | None) -> str:
    """A ship's name, with the engine's where it has several."""
    return f"{ship}, {engine}" if engine else ship


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def one_line(text: str) -> str:
    return " ".join(text.split())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def short_day(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def monitor_label(signal: str, cylinder: int | None = None) -> str:
    return sentence(f"{signal_noun(signal)} {cylinder} {signal_label(signal)}" if cylinder else signal_label(signal))


def decimals(unit: str | None) -> int:
    """As many as a gauge in that unit shows."""
    return {"bar": 2, "rpm": 0, "kW": 0}.get(unit or "", 1)


def amount(value: float | None, unit: str | None, sign: str = "") -> str:
    if value is None:
        return "–"
    return f"{value:{sign}z,.{0 if abs(value) >= 100 else decimals(unit)}f} {unit}".replace("-", "−")


def time_left(alert: Record) -> str:
    """Counted from the report's day, however long ago the engine was last judged."""
    if alert["limit_reached"]:
        return "Limit reached"
    if alert["limit_on"] is None:
        return "No forecast"
    if alert["days_to_limit"] <= 0:
        return f"Probably reached on {short_day(alert['limit_on'])}"
    return f"{counted(alert['days_to_limit'], 'day')}, on {short_day(alert['limit_on'])}"


def limit_span(alert: Record) -> str:
    first, last = alert["limit_on_earliest"], alert["limit_on_latest"]
    if (last - first).days > 365:
        return f"Not before {short_day(first)}"
    return f"Likely between {first.day} {first:%b} and {last.day} {last:%b}" if first < last else ""


def lasting(alert: Record) -> str:
    if not alert["lasts"] or alert["standing"] == "recovering":
        return ""
    chance = f"{alert['opportunity'] or 'the opportunity'} on {short_day(alert['opportunity_on'])}"
    return f"Next opportunity: {chance}" if alert["limit_reached"] else f"{_LASTS[alert['lasts']]} {chance}"


def describe_sensor_doubt(alert: Record) -> str:
    """Return a sentence if cleaning kept the alert's readings as suspect, or else an empty string."""
    if not alert["may_be_sensor"]:
        return ""
    return "It may be the sensor: a broken or rescaled one would read the same. Compare with a local gauge first"


def _rounded(value: float) -> str:
    return f"{float(f'{value:.2g}'):,.0f}" if value >= 10 else f"{value:.0f}"


def fuel(tonnes: float, cost: float | None, currency: str | None, span: str = "") -> str:
    kilograms = f"{_rounded(1000 * tonnes)} kg of fuel"
    return f"{kilograms} a day{span}" if cost is None else f"{_rounded(cost)} {currency} a day{span}, in {kilograms}"


def extra_cost(alert: Record) -> str:
    if (alert["extra_fuel_t_day"] or 0) < 0.001:
        return ""
    name, scale = ("extra_fuel_t_day", 1000) if alert["extra_cost_day"] is None else ("extra_cost_day", 1)
    span = " ({} to {})".format(*(_rounded(scale * alert[f"{name}_{end}"]) for end in ("low", "high")))
    return f"Costs an estimated {fuel(alert['extra_fuel_t_day'], alert['extra_cost_day'], alert['currency'], span)}"


def describe_coverage(row: Record) -> str:
    """Return "judged 7 of 8 tests" for an engine or ship that was assessed, or an empty string if all were judged."""
    if row["status"] == "not_assessed" or (row["tests_judged"] or 0) >= (row["tests_possible"] or 0):
        return ""
    return f"judged {row['tests_judged']} of {row['tests_possible']} tests"


def learning(engine: Record) -> str:
    """How far it has got with its own baseline."""
    if engine["days_learnt"] is None:
        return ""
    if engine["ends_on"]:
        days = counted(engine["days_learnt"], "day")
        return f"Learning its baseline until {short_day(engine['ends_on'])}: {days} at sea so far"
    return f"Learning its baseline: {engine['days_learnt']} of {engine['days_needed']} days at sea"


def reference(engine: Record) -> str:
    own = engine["learnt_from"] and f"its own baseline, from {short_day(engine['learnt_from'])}"
    tested = f"the shop test {engine['shop_test']}" if "shop test" in engine["reference"] else None
    without_model = "its earlier days, provisionally" if engine["reference"] == "earlier days" else "gross limits only"
    return f"Judged against {', and '.join(filter(None, (own, tested))) or without_model}"


def percent(chance: float) -> str:
    """No diagnosis is certain, so none is shown as 100%."""
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"


def first_of(lines: list[str], most: int) -> list[str]:
    return lines[:most] + [f"... and {len(lines) - most:,} more."] * (len(lines) > most)

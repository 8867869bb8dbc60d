"""The words of the messages: the fleet's morning summary, and a ship's new alerts."""

from watchkeeper.report import words
from watchkeeper.report.outbox import Message
from watchkeeper.report.overview import Overview
from watchkeeper.report.words import one_line, short_day
from watchkeeper.warehouse.database import Row

MOST_BLIND_SPOTS = 20


def summary_message(overview: Overview, since: str, link: str) -> Message:
    """A watch alert is news if it changed since the last report, or opened after `since`, the last summary's day."""
    assert overview.day
    changes = {each["alert_id"]: each["change"] for each in overview.changes}
    sections: dict[str, list[str]] = {name: [] for name in ("Act", "New to watch", "Closed", "New baselines")}
    for alert in (each for each in overview.alerts if each["standing"] == "live"):
        change = changes.get(alert["alert_id"])
        if alert["severity"] == "act" or str(alert["opened_on"]) > since or change:
            worse = ["It has suddenly worsened."] * (change == "worsened")
            line = " ".join([f"{alert['subject']}: {alert['cause']}.", *alert_words(alert), *worse])
            sections["Act" if alert["severity"] == "act" else "New to watch"].append(line)
    for each in overview.changes:
        if each["change"] == "new baseline":
            sections["New baselines"].append(f"{each['subject']}: {each['cause']}, from {short_day(each['day'])}.")
        elif each["change"] == "withdrawn":
            sections["Closed"].append(f"{each['subject']}: {each['cause']}, withdrawn on new data or settings.")
        elif each["change"].endswith("closed"):
            sections["Closed"].append(f"{each['subject']}: {each['cause']}, {each['change']} {short_day(each['day'])}.")
    quiet = "" if sections["Act"] or sections["New to watch"] else "Nothing to act on, and nothing new to watch."
    spots = [f"{each.name}: {each.text}" for each in overview.blind_spots]
    sections["Blind spots"] = words.first_of(spots, MOST_BLIND_SPOTS)
    parts = [_listed(title, lines) for title, lines in sections.items() if lines]
    title = f"{overview.name}, {short_day(overview.day)}: {'old data, ' * bool(overview.age)}{overview.tally}"
    body = "\n\n".join(filter(None, [overview.age, quiet, *parts, f"Full report: {link}"]))
    return Message(title=one_line(title), body=body)


def ship_message(vessel: Row, alerts: list[Row]) -> Message:
    parts = []
    for each in alerts:
        title = f"{words.STATUS_WORDS[each['severity']]}. {each['subject']}: {each['cause']}"
        parts.append(_listed(one_line(title), [*alert_words(each), each["what_to_check"]]))
    about = alerts[0]["cause"] if len(alerts) == 1 else f"{len(alerts)} new engine alerts"
    body = "\n\n".join([*parts, "The attached sheet has the evidence."])
    return Message(title=one_line(f"{vessel['name']}: {about}"), body=body, vessel_id=vessel["vessel_id"])


def alert_words(alert: Row) -> list[str]:
    """In sentences, all but its cause."""
    parts = [
        f"Since {short_day(alert['opened_on'])}: {alert['evidence']}",
        "Limit reached" if alert["limit_reached"] else alert["limit_on"] and f"Time to limit: {words.time_left(alert)}",
        words.describe_sensor_doubt(alert),
        words.lasting(alert),
        alert["standing"] != "recovering" and words.extra_cost(alert),
        words.DECISION_WORDS.get(alert["decision"]),
    ]
    return [f"{each}." for each in parts if each]


def _listed(title: str, lines: list[str]) -> str:
    return "\n".join([title, *(f"- {one_line(line)}" for line in lines)])

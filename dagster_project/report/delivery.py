"""What is sent by mail or chat: the fleet's summary, each ship's new alerts with its sheet, and notices of failure."""

from collections.abc import Iterator, Mapping, Sequence

from filelock import FileLock

from watchkeeper.errors import WatchkeeperError
from watchkeeper.fleet import Fleet
from watchkeeper.fleet_file import Delivery
from watchkeeper.folder import Folder
from watchkeeper.report.addresses import Address, Unusable, digest_of
from watchkeeper.report.outbox import Message, Outbox, given_up
from watchkeeper.report.overview import Overview
from watchkeeper.report.summary import ship_message, summary_message
from watchkeeper.toml_errors import load_settings
from watchkeeper.transforms.settings import Settings
from watchkeeper.warehouse.connection import open_published
from watchkeeper.warehouse.database import Reader, Row, utc_now

Addresses = Mapping[str | None, Sequence[str]]  # by vessel, and under None for the fleet


class _DeliveryOnly(Settings, extra="ignore"):
    delivery: Delivery = Delivery()


def deliver_summary(overview: Overview, fleet: Fleet) -> list[str]:
    """Send what has not gone before. Returns what could not be delivered."""
    outbox, addresses = Outbox(fleet.folder), _addresses(fleet)
    if not any(addresses.values()):
        return []
    with _locked(outbox):
        if overview.day and addresses[None]:
            earlier = [name[:10] for name in outbox.names("*-summary") if name[:10] < str(overview.day)]
            link = fleet.settings.delivery.report_url or str(fleet.folder.report)
            # While the logs stay away, so does the report's day, and each morning's message says so.
            again = f"-on-{utc_now().date()}" if overview.age else ""
            outbox.add(f"{overview.day}{again}-summary", summary_message(overview, max(earlier, default=""), link))
        for vessel in (each for each in overview.vessels if addresses.get(each["vessel_id"])):
            _post_to_ship(outbox, overview, fleet, vessel)
        return list(_send_waiting(outbox, addresses))


def deliver_failure(folder: Folder, cause: str, loaded_fleet: Fleet | None = None) -> list[str]:
    """Send a notice of failure. Returns what could not be delivered."""
    try:
        outbox, to = Outbox(folder), _read_fleet_addresses(folder, loaded_fleet)
        if not to:
            return []
        with _locked(outbox):
            message = Message(title="Watchkeeper could not run", body=f"{cause}\n\nThe last report still stands.")
            outbox.add(f"{utc_now().date()}-failure-{digest_of(cause)[:8]}", message)
            return list(_send_waiting(outbox, {None: to}))
    except (WatchkeeperError, OSError) as error:
        return [f"No notice of the failure could be sent: {error}"]


def _read_fleet_addresses(folder: Folder, loaded_fleet: Fleet | None) -> Sequence[str]:
    """Read only `[delivery]`, since the rest of fleet.toml may be invalid. If that fails too, use `loaded_fleet`'s."""
    try:
        return load_settings(folder.existing_settings(), _DeliveryOnly).delivery.to
    except WatchkeeperError, OSError:
        if loaded_fleet is None:
            raise
        return loaded_fleet.settings.delivery.to


def retry_deliveries(fleet: Fleet) -> list[str]:
    outbox = Outbox(fleet.folder)
    if not outbox.path.exists():
        return []
    with _locked(outbox):
        return list(_send_waiting(outbox, _addresses(fleet)))


def _addresses(fleet: Fleet) -> Addresses:
    ships: Addresses = {old: fleet.settings.vessels[now].delivery.to for old, now in fleet.current_ids.items()}
    return {None: fleet.settings.delivery.to, **ships}


def _locked(outbox: Outbox) -> FileLock:
    outbox.path.mkdir(parents=True, exist_ok=True)
    return FileLock(outbox.lock)


def _post_to_ship(outbox: Outbox, overview: Overview, fleet: Fleet, vessel: Row) -> None:
    """An alert is told once as watch and once as act. One that late data has moved is still the same."""
    from watchkeeper.report.sheet import sheet_of

    def mark(alert: Row) -> str:
        return " ".join(alert[name] for name in ("engine_id", "component", "fault", "severity"))

    vessel_id, told = vessel["vessel_id"], dict[str, str]()
    for known_as in (*fleet.vessels[vessel_id].formerly, vessel_id):
        for name in outbox.names(f"*-ship-{digest_of(known_as)}-*"):
            told |= dict.fromkeys(outbox.read(name).alerts, name[:10])
    live = [each for each in overview.alerts if each["vessel_id"] == vessel_id and each["standing"] == "live"]
    if new := [each for each in live if told.get(mark(each), "") < str(each["opened_on"])]:
        with open_published(fleet.folder) as published:
            sheet = sheet_of(Reader(published), fleet, vessel_id)
        marks = [mark(each) for each in new]
        message = ship_message(vessel, new).model_copy(update={"alerts": marks, "attachment": sheet.name})
        outbox.add(f"{overview.day}-ship-{digest_of(vessel_id)}-{digest_of(str(marks))}", message, sheet.html)


def _send_waiting(outbox: Outbox, addresses: Addresses) -> Iterator[str]:
    for name in outbox.names():
        message = outbox.read(name)
        if message.done or message.vessel_id not in addresses:
            continue
        if message.has_expired():
            message.done, message.failures = True, message.failures or ["it was never sent"]
            yield given_up(message)
        else:
            message.failures = list(_send(outbox, name, message, addresses[message.vessel_id]))
            message.done = not message.failures
            yield from (f"'{message.title}' is kept for another try: {each}." for each in message.failures)
        outbox.save(name, message)


def _send(outbox: Outbox, name: str, message: Message, addresses: Sequence[str]) -> Iterator[str]:
    """To each recipient who has not had it. Yields what went wrong."""
    for number, text in enumerate(addresses, 1):
        try:
            address = Address(text)
        except Unusable as problem:
            yield f"address {number} {problem}"
            continue
        for place, recipient in enumerate(address.recipients, 1):
            if {recipient, address.digest} & set(message.sent_to):
                continue
            if not _send_parts(outbox, name, message, address, recipient):
                whose = f"recipient {place} of " if len(address.recipients) > 1 else ""
                yield f"{whose}address {number} did not take it"


def _send_parts(outbox: Outbox, name: str, message: Message, address: Address, recipient: str) -> bool:
    """In order, from the first that this recipient has not had. Returns whether all have now gone."""
    parts = address.parts(message.title, message.body)
    for number in range(message.parts_sent.get(recipient, 0), len(parts)):
        if not address.send(recipient, *parts[number], None if number else outbox.attachment(name, message)):
            return False
        message.parts_sent[recipient] = number + 1
        if number + 1 == len(parts):
            message.sent_to.append(recipient)
        outbox.save(name, message)
    return True

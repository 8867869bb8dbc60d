"""What has changed in the inbox since the last run. A file is known by its bytes, wherever it lies."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from datetime import datetime

from watchkeeper.digest import digest
from watchkeeper.fleet import Fleet, Vessel
from watchkeeper.inbox.listing import SMALL_BYTES, InboxFile, list_inbox
from watchkeeper.warehouse.database import Reader, utc_now

READER = 3  # raised when the same file would give other rows, so that those still in the inbox are read again


@dataclass(frozen=True)
class Version:
    """A row of `work.files`, as far as it bears on what to do with a file."""

    file_id: int
    vessel_id: str
    path: str
    is_latest: bool
    status: str
    row_count: int
    first_reading: datetime | None
    last_reading: datetime | None
    in_inbox: bool
    arrived_at: datetime
    read_at: datetime
    is_channel_list: bool
    signature: str
    content: str | None
    reader: int
    map: str | None
    map_changed: bool

    @property
    def recency(self) -> tuple[bool, datetime]:
        """The sort key that orders the versions under one path from oldest to newest."""
        return self.is_latest, self.read_at

    @property
    def extent(self) -> tuple[int, datetime | None, datetime | None]:
        return self.row_count, self.first_reading, self.last_reading

    def overlaps(self, other: Version) -> bool:
        """Return whether the time ranges of the two versions' rows intersect."""
        start = max(each.first_reading or datetime.max for each in (self, other))
        return start <= min(each.last_reading or datetime.min for each in (self, other))


@dataclass(frozen=True)
class Arrival:
    file: InboxFile
    content: str | None
    same: Version | None  # what these very bytes gave before, under this path or one that they have left


@dataclass(frozen=True)
class Survey:
    inbox: list[InboxFile]
    arrivals: list[Arrival]  # to be read
    channel_lists: set[str]  # the paths of those read before
    amended: list[Version]  # whose record has changed, though their rows have not

    def __bool__(self) -> bool:
        return bool(self.arrivals or self.amended)


def map_of(vessel: Vessel | None) -> str:
    """A digest of all in fleet.toml that decides what a file's rows are."""
    if vessel is None:
        return ""
    ratings = {name: (each.cylinders, each.mcr_power_kw, each.mcr_speed_rpm) for name, each in vessel.ratings.items()}
    return digest(vessel.source.model_dump(exclude_defaults=True), ratings)


def stored_versions(warehouse: Reader, where: str = "true", *parameters: object) -> list[Version]:
    columns = ", ".join(each.name for each in fields(Version))
    return [Version(*row) for row in warehouse.rows(f"SELECT {columns} FROM work.files WHERE {where}", *parameters)]


def survey(warehouse: Reader, fleet: Fleet) -> Survey:
    versions = stored_versions(warehouse)
    latest = {each.path: each for each in versions if each.is_latest}
    inbox = list_inbox(fleet.folder, fleet.current_ids)
    maps = {vessel.id: map_of(vessel) for vessel in fleet.vessels.values()}
    contents = _contents(inbox, latest)
    lying = {
        known.file_id: file
        for file in inbox
        if (known := latest.get(file.path))
        and (file.signature == known.signature or (known.content and contents[file.path] == known.content))
    }
    by_content = defaultdict(list)
    for each in sorted(versions, key=lambda each: -each.row_count):
        if each.content and each.row_count and each.file_id not in lying:
            by_content[each.content].append(each)
    newest_with_rows = {each.path: each for each in sorted(versions, key=lambda each: each.recency) if each.row_count}

    def same_as(file: InboxFile, known: Version | None) -> Version | None:
        if known and known.file_id in lying and known.row_count:
            return known
        left = by_content[contents[file.path] or ""]
        # Old bytes that return over a newer version are a new version, so that `forget` undoes only their return.
        matches = [each for each in left if each.path != file.path or each is newest_with_rows[file.path]]
        if match := min(matches, key=lambda each: each.path != file.path, default=None):
            left.remove(match)
        return match

    caught_up, arrivals = _caught_up(warehouse), []
    for file in inbox:
        known = latest.get(file.path)
        if file.vessel_id in fleet.settings.retired or (known and known.row_count and file.vessel_id not in maps):
            continue  # its vessel has left the fleet, and its rows are kept as they are
        if known and known.file_id in lying:
            as_read = known.vessel_id, known.reader, known.map
            is_current = as_read == (file.vessel_id, READER, maps.get(file.vessel_id, ""))
            if known.status == "forgotten" or (is_current and known.file_id not in caught_up):
                continue
        arrivals.append(Arrival(file, contents[file.path] or file.digest(), same_as(file, known)))

    amended = [now for each in versions if (now := _as_it_stands(each, lying.get(each.file_id), maps)) != each]
    lists = {each.path for each in versions if each.is_channel_list and each.file_id in lying}
    return Survey(inbox, arrivals, lists, amended)


def _contents(inbox: list[InboxFile], latest: dict[str, Version]) -> dict[str, str | None]:
    """Only files that have been touched are digested again."""
    contents = {path: each.content for path, each in latest.items()}
    touched = [file for file in inbox if file.path not in latest or latest[file.path].signature != file.signature]
    large = [file for file in touched if file.size > SMALL_BYTES]  # on others, threads would only queue
    with ThreadPoolExecutor(4) as threads:
        contents |= zip((file.path for file in large), threads.map(InboxFile.digest, large), strict=True)
    return contents | {file.path: file.digest() for file in touched if file.size <= SMALL_BYTES}


def _caught_up(warehouse: Reader) -> set[int]:
    """Rows from a clock that is some hours fast are in the past a day later, and their files are then read again."""
    sql = """SELECT file_id FROM work.files JOIN work.file_problems USING (file_id)
        WHERE problem = 'future_time' AND day <= read_at::DATE + 1 AND day < ?"""
    return {file for (file,) in warehouse.rows(sql, utc_now().date())}


def _as_it_stands(version: Version, file: InboxFile | None, maps: dict[str, str]) -> Version:
    if file and version.in_inbox and version.signature == file.signature and not version.map_changed:
        return version
    if file:
        return replace(version, in_inbox=True, signature=file.signature, map_changed=False)
    now = maps.get(version.vessel_id, version.map)
    read_with = version.map or now
    return replace(version, in_inbox=False, map=read_with, map_changed=version.row_count > 0 and read_with != now)

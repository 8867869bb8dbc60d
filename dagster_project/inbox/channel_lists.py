"""ISO 19848 channel lists, which name a package's tags and give their units and quality coding."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from watchkeeper.inbox.limits import Rejected
from watchkeeper.inbox.text import key, some


@dataclass(frozen=True)
class ListVersion:
    """How a list is known: in its own header, and in the packages that were written with it."""

    id: str
    version: str | None
    time: datetime | None

    @classmethod
    def of(cls, reference: Any) -> ListVersion | None:
        if not reference:
            return None
        time = None
        with suppress(ValueError):
            time = datetime.fromisoformat(str(reference.get("TimeStamp")))
            time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        version = reference.get("Version")
        return cls(str(reference.get("ID", "")).strip(), None if version is None else str(version).strip(), time)

    def __str__(self) -> str:
        version = f" version {self.version}" if self.version else ""
        return f"'{self.id}'{version}" + (f" of {self.time:%Y-%m-%d %H:%M}" if self.time else "")


@dataclass(frozen=True)
class ListedChannel:
    local_id: str
    short_id: str = field(compare=False)
    name: str  # which other channels may have too
    unit: str | None
    quality_coding: str | None

    @property
    def ids(self) -> set[str]:
        return {key(each) for each in (self.local_id, self.short_id) if each}

    @property
    def aliases(self) -> set[str]:
        """The keys of all that a map may call it."""
        return (self.ids | {key(self.name)}) - {""}


@dataclass(frozen=True)
class ChannelList:
    version: ListVersion | None
    channels: tuple[ListedChannel, ...]

    @classmethod
    def of(cls, package: Any) -> ChannelList:
        channels = []
        for channel in package["DataChannelList"]["DataChannel"]:
            ids, about = channel["DataChannelID"], channel.get("Property") or {}
            local_id, short_id, name = (
                str(each or "") for each in (ids.get("LocalID"), ids.get("ShortID"), about.get("Name"))
            )
            unit = (about.get("Unit") or {}).get("UnitSymbol")
            coding = about.get("QualityCoding")
            channels.append(ListedChannel(local_id, short_id, name, unit and str(unit), coding and str(coding)))
        return cls(ListVersion.of((package.get("Header") or {}).get("DataChannelListID")), tuple(channels))


def look_up(
    ids: Iterable[str], named: ListVersion | None, lists: Sequence[ChannelList], tags: Collection[str]
) -> tuple[dict[str, ListedChannel], list[str]]:
    """The entries for those of a package's ids that the map's `tags` use, and any remarks on the list."""
    used = {key(each): each for each in ids}

    def entries(candidates: Iterable[ChannelList]) -> dict[str, set[ListedChannel]]:
        found: dict[str, set[ListedChannel]] = {}
        for each in candidates:
            for channel in each.channels:
                for own in channel.ids & used.keys():
                    found.setdefault(used[own], set()).add(channel)
        return {own: them for own, them in found.items() if any(tag in tags for one in them for tag in one.aliases)}

    if not entries(lists):
        return {}, []
    chosen, remarks = _versions_for(named, lists)
    for each in chosen:
        _require_unique_names(each, tags)
    found = entries(chosen)
    for own, channels in found.items():
        if len(channels) > 1:
            raise Rejected(
                f"The channel lists disagree about '{own}', and the package's DataConfiguration does not say which "
                "it was written with. Keep only that list in the vessel's folder."
            )
    return {own: channels.pop() for own, channels in found.items()}, remarks


def _versions_for(named: ListVersion | None, lists: Sequence[ChannelList]) -> tuple[Sequence[ChannelList], list[str]]:
    versions = {each.version for each in lists if each.version}
    if named is None or not versions:
        return lists, []
    present = some(sorted(map(str, versions)))
    own = {each for each in versions if key(each.id) == key(named.id)}
    if not own:
        return lists, [f"It names the channel list {named}, which is not in the folder, and was read with {present}."]
    if named.version:
        own = {each for each in own if each.version in (named.version, None)}
    matching = {each for each in own if each.time == named.time} or {
        each for each in own if named.version and each.version
    }
    if not matching:
        raise Rejected(
            f"It was written with the channel list {named}, and the folder has only {present}. "
            "Add that version under a file name of its own."
        )
    return [each for each in lists if each.version in matching], []


def _require_unique_names(listing: ChannelList, tags: Collection[str]) -> None:
    holders: dict[str, list[ListedChannel]] = {}
    for channel in listing.channels:
        if key(channel.name) in tags:
            holders.setdefault(key(channel.name), []).append(channel)
    for first, *others in holders.values():
        if others:
            ids = some([each.short_id or each.local_id for each in (first, *others)])
            raise Rejected(f"Several listed channels have the name '{first.name}'. In the map, use one's id: {ids}.")

"""A first map for a vendor's files. It leaves a channel out sooner than guess wrong."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from watchkeeper.inbox.guesses import MEANINGS, RACK, Guess, guess, unit_fits
from watchkeeper.inbox.sample import Sample, read_sample
from watchkeeper.inbox.source import ANY_ENGINE, serves
from watchkeeper.inbox.text import key
from watchkeeper.transforms.channels import (
    AIR,
    FUEL,
    MAX_CYLINDERS,
    POWER,
    SPEED,
    STANDARD_CHANNELS,
    Engine,
    exhaust_channel,
)
from watchkeeper.transforms.thermocouple_pairs import get_second_exhaust_channel

SHARED = ""  # in place of an engine's id, for the tags that name none
TAGS_A_LINE = 4
SECOND_THERMOCOUPLES = {exhaust_channel(n): get_second_exhaust_channel(n) for n in range(1, MAX_CYLINDERS + 1)}
USUAL = Engine(0, 1, 1).channels  # those that get a line to fill in where the sample lacks them


@dataclass(frozen=True)
class Draft:
    source: str  # as TOML
    cylinders: dict[str, int]  # by engine id, or under `SHARED` for a single engine; 0 where the sample shows none


def draft_source(path: Path, name: str) -> Draft:
    sample = read_sample(path)
    by_engine = _guesses_by_engine(sample)
    entries = {engine_id: _entries(own, sample) for engine_id, own in by_engine.items()}
    lines = [f"[sources.{name}]", *_settings(sample), "", f"[sources.{name}.channels]"]
    tables = _grouped(
        entries, {engine_id: own[0].engine for engine_id, own in by_engine.items() if engine_id != SHARED}
    )
    common = tables.pop(SHARED)
    for channel, about in STANDARD_CHANNELS.items():
        if channel in common:
            lines.append(common[channel])
        elif channel in USUAL and not any(channel in own for own in entries.values()):
            lines.append(f'# {channel} = {{ tag = "", unit = "{about.unit}" }}')
    for engines, own in tables.items():
        if own:
            lines += ["", f"[sources.{name}.channels.{_quoted(engines) if '*' in engines else engines}]", *own.values()]

    mapped = "\n".join(line for own in entries.values() for line in own.values() if not line.startswith("#"))
    unused = [_quoted(tag.name) for tag in sample.tags.values() if _quoted(tag.name) not in mapped]
    lines += [""] if unused or sample.unread else []
    lines += ["# Not mapped: " + ", ".join(unused[at : at + TAGS_A_LINE]) for at in range(0, len(unused), TAGS_A_LINE)]
    lines += [f"# Not read: {_quoted(each)}" for each in sample.unread]
    cylinders = {engine_id: _cylinders(own) for engine_id, own in by_engine.items() if engine_id != SHARED}
    single = _cylinders(by_engine[SHARED])
    return Draft("\n".join(lines) + "\n", cylinders or dict.fromkeys(sample.engine_ids or [SHARED], single))


def _settings(sample: Sample) -> list[str]:
    lines = []
    names = list(sample.time_names.values())
    if () in names:
        lines.append('# timestamp = ""  # needed: no column of dates was found')
    elif len(names) == 1:  # files that name it differently are better served by no setting
        lines.append(f"timestamp = [{', '.join(map(_quoted, names[0]))}]")
    if sample.time_format:
        lines.append(f'time_format = "{sample.time_format}"')
    elif sample.ambiguous_dates:
        lines.append('# time_format = "%d/%m/%Y %H:%M:%S"  # needed: day and month could be swapped in this sample')
    lines.append('timezone = "UTC"  # for times that carry no offset')
    if sample.decimal_comma:
        lines.append('decimal = ","')
    if sample.engine_column:
        lines.append(f"engine_column = {_quoted(sample.engine_column)}")
    return lines


def _guesses_by_engine(sample: Sample) -> dict[str, list[Guess]]:
    """With one engine, all are under `SHARED`. With several, only the air that they all breathe is."""
    prefix = _site_prefix([tag.words for tag in sample.tags.values()])
    by_engine: dict[str, list[Guess]] = {SHARED: []}
    for tag in sample.tags.values():
        if found := guess(tag.words, tag.unit, prefix):
            by_engine.setdefault(_id_of(found.engine), []).append(replace(found, tag=tag.name))
    if len(by_engine) <= 2:
        own = [each for engine_id, guesses in by_engine.items() if engine_id != SHARED for each in guesses]
        named = {each.channel for each in own}
        # A lone engine that has no speed or exhaust is an auxiliary, beside a main engine whose tags name none.
        if by_engine[SHARED] and not named & {SPEED, exhaust_channel(1)}:
            return {SHARED: by_engine[SHARED]}
        return {SHARED: own + [each for each in by_engine[SHARED] if each.channel not in named]}
    by_engine[SHARED] = [each for each in by_engine[SHARED] if each.channel == AIR or each.rank == (-1,)]
    return dict(sorted(by_engine.items()))


def _site_prefix(names: Sequence[str]) -> str:
    """What every tag begins with, up to a separator, if it says nothing of what they measure."""
    shared = "".join(letters[0] for letters in takewhile(lambda each: len(set(each)) == 1, zip(*names, strict=False)))
    match = re.match(r".*[./:]", shared) if len(names) > 2 else None
    words = re.findall(r"[^\W\d_]+", key(match[0])) if match else []
    is_telling = any(MEANINGS.get(word, set()) - {"engine"} for word in words)
    return match[0] if match and not is_telling else ""


def _id_of(written: str) -> str:
    return re.sub(r"[^a-z0-9 ]", "", key(written)).strip().replace(" ", "_")


def _cylinders(guesses: Sequence[Guess]) -> int:
    channels = {each.channel for each in guesses}
    return max((n for n in range(1, MAX_CYLINDERS + 1) if exhaust_channel(n) in channels), default=0)


def _entries(guesses: Sequence[Guess], sample: Sample) -> dict[str, str]:
    """One engine's line for each channel. It is a comment where the user has to choose, or to add a figure."""
    entries, chosen = {}, {}
    for channel in STANDARD_CHANNELS:
        fitting = [each for each in guesses if each.channel == channel and unit_fits(each)]
        best = [each for each in fitting if each.rank == min(other.rank for other in fitting)]
        are_thermocouples = len({each.thermocouple for each in best} - {""}) == len(best)
        if len(best) == 1:
            chosen[channel] = best[0]
            entries[channel] = _entry(best[0], sample)
        elif len(best) == 2 and are_thermocouples and channel in SECOND_THERMOCOUPLES:
            first, second = sorted(best, key=lambda each: each.thermocouple)
            entries[channel] = _entry(first, sample)
            entries[SECOND_THERMOCOUPLES[channel]] = _entry(
                replace(second, channel=SECOND_THERMOCOUPLES[channel]), sample
            )
        elif len({each.unit for each in best}) == 1 and are_thermocouples:
            entries[channel] = _formula(channel, f"({' + '.join(map(_in_sql, best))}) / {len(best)}", best[0].unit)
        elif best:
            entries[channel] = f'# {channel} = ""  # one of {", ".join(_quoted(each.tag) for each in best)}'
    litres = [each for each in guesses if each.channel == FUEL and key(each.unit or "") in ("l/h", "l/hr")]
    if FUEL not in entries and len(litres) == 1:
        entries[FUEL] = f"# {_formula(FUEL, f'{_in_sql(litres[0])} * DENSITY', 'kg/h')}  # the fuel's, in kg/l"
    racks = [each for each in guesses if each.channel == RACK and each.unit == "%"]
    if POWER not in entries and SPEED in chosen and len(racks) == 1:
        estimate = _formula(POWER, f"{_in_sql(racks[0])} * {_in_sql(chosen[SPEED])} / MCR_SPEED", "%")
        entries[POWER] = f"# {estimate.removesuffix(' }')}, estimated = true }}"
    return entries


def _entry(each: Guess, sample: Sample) -> str:
    keys = [f"tag = {_quoted(each.tag)}"]
    if each.unit and not sample.tags[key(each.tag)].unit_is_read:
        keys.append(f"unit = {_quoted(each.unit)}")
    if each.absolute:
        keys.append("absolute = true")
    return f"{each.channel} = {{ {', '.join(keys)} }}{_doubt(each.channel, each.unit)}"


def _formula(channel: str, formula: str, unit: str | None) -> str:
    text = f"'{formula}'" if "'" not in formula and formula.isprintable() else _quoted(formula)
    stated = f", unit = {_quoted(unit)}" if unit else ""
    return f"{channel} = {{ formula = {text}{stated} }}{_doubt(channel, unit)}"


def _doubt(channel: str, unit: str | None) -> str:
    return "" if unit else f"  # read as {STANDARD_CHANNELS[channel].unit}: add its unit if that is wrong"


def _grouped(entries: Mapping[str, dict[str, str]], written: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """Lines that differ only in the engine's id become one: for all engines, or for a family such as `me*`."""
    own = {engine_id: dict(entries[engine_id]) for engine_id in written}
    tables = {SHARED: dict(entries[SHARED])}
    for family in dict.fromkeys([SHARED, *(re.sub(r"\d+$", "*", engine_id) for engine_id in written)]):
        members = [engine_id for engine_id in written if serves(family, engine_id)]
        for channel in STANDARD_CHANNELS:
            lines = {_for_any_engine(own[each].get(channel, ""), each, written[each]) for each in members}
            if len(members) > 1 and len(lines) == 1 and "" not in lines:
                tables.setdefault(family, {})[channel] = lines.pop()
                for each in members:
                    del own[each][channel]
    return tables | own


def _for_any_engine(line: str, engine_id: str, written: str) -> str:
    channel, equals, entry = line.partition(" = ")
    return channel + equals + entry.replace(written, ANY_ENGINE) if key(written) == key(engine_id) else line


def _in_sql(each: Guess) -> str:
    return '"' + each.tag.replace('"', '""') + '"'


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")

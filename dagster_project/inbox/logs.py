"""Reading a batch of one vessel's log files. A bad file is rejected alone."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import polars as pl

from watchkeeper.inbox import iso19848
from watchkeeper.inbox.assembly import PART, Assembly
from watchkeeper.inbox.cells import CellReader
from watchkeeper.inbox.channel_lists import ChannelList, look_up
from watchkeeper.inbox.clashes import WIDESPREAD, reject_if_told_apart, remark_on
from watchkeeper.inbox.delimited import read_delimited
from watchkeeper.inbox.feeds import feeds_of
from watchkeeper.inbox.formats import read_file
from watchkeeper.inbox.joining import FEWEST, SmallFile, in_eighths, joinable, joined, shared_out
from watchkeeper.inbox.layout import (
    TYPED_VALUE_NAMES,
    VALUE_NAMES,
    Layout,
    companion_names,
    find_layouts,
    is_context_column,
    no_tags_message,
    structural_names,
)
from watchkeeper.inbox.limits import Rejected, Room
from watchkeeper.inbox.quality import distinct
from watchkeeper.inbox.results import ENGINE, FILE, PROBLEMS, ROWS, FileNotes, Findings, Logs
from watchkeeper.inbox.rows import sound_rows
from watchkeeper.inbox.source import Source
from watchkeeper.inbox.table import FLAW, LINE, Contents, Request, Table
from watchkeeper.inbox.text import as_utf8, key, some
from watchkeeper.inbox.time_columns import require_calendar_time
from watchkeeper.inbox.times import ISO
from watchkeeper.inbox.value_columns import coalesce_values, describe_unread_values
from watchkeeper.transforms.channels import STANDARD_CHANNELS, Engine


@dataclass(frozen=True)
class Part:
    """Lines that are read in one way."""

    number: int  # of its table in the file
    table: Table
    layout: Layout
    tags: Mapping[str, set[str]]  # for each mapped tag as a long table writes it, the keys by which the map knows it


class LogReader:
    def __init__(
        self, source: Source, engines: Mapping[str, Engine], channel_lists: Iterable[ChannelList] = ()
    ) -> None:
        self.source, self.engines, self.channel_lists = source, engines, list(channel_lists)
        self.feeds = feeds_of(source, engines)
        every_feed = dict.fromkeys(feed for feeds in self.feeds.values() for feed in feeds)
        self.ranked = sorted(every_feed, key=lambda feed: feed.rank)
        self.names = structural_names(source) | companion_names(self.feeds) | self.feeds.keys()
        numbers = (tag for tag, feeds in self.feeds.items() if not all(feed.takes_words for feed in feeds))
        self.numeric = {*numbers, *map(key, source.value_column or VALUE_NAMES), *TYPED_VALUE_NAMES}

    def read(self, paths: dict[int, Path]) -> Logs:
        """Read files, given by id. Plain files with one header are taken together, which is far quicker."""
        with Room() as room:
            return _Batch(self, paths, room).read()


class _Batch:
    def __init__(self, reader: LogReader, paths: dict[int, Path], room: Room) -> None:
        self.reader, self.source, self.paths, self.room = reader, reader.source, paths, room
        self.request = Request(
            room,
            known=lambda name: key(name) in reader.names,
            numeric=lambda name: key(name) in reader.numeric,
            context=is_context_column,
            decimal=reader.source.decimal,
            ragged=reader.source.ragged,
        )
        self.notes = {file: FileNotes() for file in paths}
        self.rows, self.problems = [ROWS.to_frame()], [PROBLEMS.to_frame()]

    def read(self) -> Logs:
        read = {file for alike in joinable(self.paths) for file in self._read_joined(alike)}
        groups: dict[object, dict[int, list[Part]]] = {}
        for file in (each for each in self.paths if each not in read):
            try:
                parts = self._parts_of(file, read_file(self.paths[file], self.request))
            except (Rejected, pl.exceptions.PolarsError) as error:
                self._reject(file, error)
                continue
            if len(parts) == 1 and self._is_plain(parts[0], [parts[0].table.rows.height]):
                [part] = parts
                alike = (part.table.heading, tuple(part.table.rows.dtypes), str(part.layout), frozenset(part.tags))
                groups.setdefault(alike, {})[file] = parts
            elif parts:
                self._interpret({file: parts})
        for group in groups.values():
            self._interpret(group)
        return Logs(pl.concat(self.rows, how="diagonal"), pl.concat(self.problems), self.notes)

    def _read_joined(self, files: Sequence[SmallFile]) -> list[int]:
        """Returns those that were read. Any about which there is doubt are left to be read alone."""
        if len(files) < FEWEST:
            return []
        ids, findings = [each.id for each in files], Findings()
        with suppress(Rejected, pl.exceptions.PolarsError):
            if part := self._joined_part(files):
                readings = self._readings([part], findings)
                if {file for each in readings for file in each[FILE].unique()} == set(ids):
                    notes = self.notes[ids[0]]
                    for each in files:
                        self.notes[each.id] = FileNotes(notes.description, None, each.lines, notes.unmapped)
                    self._keep(ids, readings, findings)
                    return ids
        self.notes[ids[0]] = FileNotes()
        return [file for fewer in in_eighths(files) for file in self._read_joined(fewer)]

    def _joined_part(self, files: Sequence[SmallFile]) -> Part | None:
        """None unless the header says all: a file's name, or a column that may hold quality, can differ by file."""
        contents = read_delimited(as_utf8(joined(files)), self.request)
        parts = self._parts_of(files[0].id, contents)
        if len(parts) != 1 or self.notes[files[0].id].remarks or not parts[0].layout.values:
            return None
        [part], [table, *_] = parts, contents.tables
        rows = shared_out(part.table.rows, files)
        if rows is None or not table.names or set(table.columns) != set(part.layout.columns):
            return None
        part = replace(part, table=replace(part.table, rows=rows))
        return part if self._is_plain(part, list(accumulate(each.lines for each in files))) else None

    def _reject(self, file: int, error: Exception) -> None:
        unreadable = f"A column holds neither times, numbers nor text ({str(error).splitlines()[0][:200]})."
        self.notes[file].rejection = str(error) if isinstance(error, Rejected) else unreadable

    def _parts_of(self, file: int, contents: Contents) -> list[Part]:
        """A table that cannot be laid out costs only itself, unless it is all that the file has."""
        notes = self.notes[file]
        notes.is_channel_list = not contents.tables and bool(contents.channel_lists)
        descriptions = dict.fromkeys(table.description for table in contents.tables)
        notes.description = "ISO 19848 channel list" if notes.is_channel_list else "; ".join(descriptions)
        notes.remarks += contents.remarks
        parts: list[Part] = []
        failures: list[tuple[Table, Rejected]] = []
        for number, table in enumerate(contents.tables):
            try:
                parts += self._parts(file, number, table, contents)
            except Rejected as error:
                failures.append((table, error))
        # What an earlier reading of a package gave is kept only if the whole of it is rejected.
        if failures and (not parts or any(table.is_package for table, _ in failures)):
            raise failures[0][1]
        for table, failure in failures:
            if table.rows.height:
                where = f"{table.rows.height:,} lines from line {table.rows[LINE][0]} ({table.description})"
                notes.remarks.append(f"{where} were not read: {failure}")
        notes.unmapped = list(dict.fromkeys(notes.unmapped))
        if not self.source.channels and (homeless := [tag for tag in notes.unmapped if _is_channel(tag)]):
            advice = "Check the ids, cylinders and turbochargers of its engines in fleet.toml."
            notes.remarks.append(f"No engine of this vessel has {some(homeless)}. {advice}")
        notes.rows_read = sum(part.table.rows.height for part in parts)
        return [part for part in parts if part.table.rows.height]

    def _parts(self, file: int, number: int, table: Table, contents: Contents) -> list[Part]:
        notes, feeds = self.notes[file], self.reader.feeds
        if table.is_package:
            lists = [*self.reader.channel_lists, *contents.channel_lists]
            listed, remarks = look_up(distinct(table.rows[iso19848.TAG]), table.list_version, lists, feeds)
            table = replace(table, listed=listed)
            notes.remarks += remarks
        layouts = find_layouts(table, self.source, feeds)
        used = {column for layout in layouts for column in layout.columns}
        parts = []
        for layout in layouts:
            require_calendar_time(table, layout.time, self.source.time_format)
            for columns in (each for each in layout.values if each.fallbacks):
                values = coalesce_values(table.rows, [columns.value, *columns.fallbacks])
                table = replace(table, rows=table.rows.with_columns(values))
            ids = pl.Series(FILE, [file], pl.Int32).new_from_index(0, table.rows.height)
            rows, tags = pl.DataFrame([ids, *map(table.rows.get_column, (LINE, FLAW, *layout.columns))]), {}
            if len(layouts) > 1:  # one tag's columns may end before another's
                rows = rows.filter(pl.any_horizontal(pl.col(layout.columns).is_not_null()))
            if layout.tag:
                rows.replace_column(rows.get_column_index(layout.tag), rows[layout.tag].cast(pl.String))
                written = distinct(rows[layout.tag])
                tags = {tag: keys for tag in written if (keys := self._keys_of(tag, table))}
                notes.unmapped += [tag for tag in written if tag and tag not in tags and not self.request.known(tag)]
                if written and not tags and len(contents.tables) == 1:
                    raise Rejected(no_tags_message(written))
                notes.remarks += describe_unread_values(table, layout, tags)
            else:
                names = (name for index, name in enumerate(table.names) if str(index) not in used)
                notes.unmapped += [name for name in names if name and not self.request.known(name)]
            parts.append(Part(number, replace(table, rows=rows), layout, tags))
        return parts

    def _keys_of(self, tag: str, table: Table) -> set[str]:
        aliases = table.listed[tag].aliases if tag in table.listed else {key(tag)}
        return aliases & self.reader.feeds.keys()

    def _is_plain(self, part: Part, ends: list[int]) -> bool:
        """Whether nothing about a file has to be inferred from its own cells. `ends` are where the files' rows end."""
        rows, layout = part.table.rows, part.layout
        types = dict(zip(rows.columns, rows.dtypes, strict=True))
        numbers = [each for tag, each in layout.wide.items() if tag in self.reader.numeric] or layout.values
        bare = all(types[each.value] == pl.Float64 for each in numbers)
        bare = bare and not any(each.quality or each.unit for each in layout.values)
        last_times = rows[layout.time[0]].gather([end - 1 for end in ends])
        stated = self.source.time_format or all(ISO.fullmatch(str(each)) for each in last_times)
        return bare and bool(stated) and self.source.timezone == "UTC" and not layout.engine

    def _interpret(self, files: Mapping[int, list[Part]]) -> None:
        """One file, or several plain ones. A group that fails is halved until the files at fault stand alone."""
        ids, findings = list(files), Findings()
        parts = files[ids[0]]
        if len(ids) > 1:
            together = pl.concat([own[0].table.rows for own in files.values()], rechunk=True)
            parts = [replace(parts[0], table=replace(parts[0].table, rows=together))]
        try:
            readings = self._readings(parts, findings)
        except (Rejected, pl.exceptions.PolarsError) as error:
            if len(ids) == 1:
                self._reject(ids[0], error)
            else:
                for half in (ids[: len(ids) // 2], ids[len(ids) // 2 :]):
                    self._interpret({file: files[file] for file in half})
            return
        self._keep(ids, readings, findings)

    def _keep(self, ids: list[int], readings: list[pl.DataFrame], findings: Findings) -> None:
        self.rows += readings
        self.problems.append(findings.problems())
        for file in ids:
            self.notes[file].remarks += [text for about, text in findings.remarks if about in (None, file)]
            self.notes[file].bad_codes = findings.bad_codes

    def _readings(self, parts: Sequence[Part], findings: Findings) -> list[pl.DataFrame]:
        reader = self.reader
        engines = {
            engine_id: Assembly(engine_id, [feed for feed in reader.ranked if feed.engine_id == engine_id], findings)
            for engine_id in reader.engines
        }
        for index, part in enumerate(parts):
            try:
                for engine_id, piece in self._pieces(part, findings):
                    engines[engine_id].add(piece, index)
            except Rejected as error:
                raise Rejected(f"{error} ({part.table.description})") if len(parts) > 1 else error from None
        merged = [(engine, engine.merged(self.room)) for engine in engines.values() if engine.pieces]
        if clashes := [each for engine in engines.values() for each in engine.clashes if each.height]:
            self._check_clashes(parts, pl.concat(clashes))
            remark_on(clashes, findings)
        return [engine.channels(rows).select(FILE, ENGINE, pl.exclude(FILE, ENGINE)) for engine, rows in merged]

    def _pieces(self, part: Part, findings: Findings) -> Iterator[tuple[str, pl.DataFrame]]:
        rows = sound_rows(part.table, part.layout, self.source, self.reader.engines, part.tags, findings)
        if rows.height:
            cells = CellReader(part.table, part.layout, self.source, self.reader.feeds, findings)
            yield from cells.pieces(rows, part.tags)

    def _check_clashes(self, parts: Sequence[Part], clashes: pl.DataFrame) -> None:
        """Only the mapped columns were read, so a file in which many lines clash is opened again."""
        for (file, index), own in clashes.partition_by(FILE, PART, as_dict=True).items():
            part = parts[index]
            within = own.unique(LINE).filter(pl.len().over("ts") > 1)
            lines = part.table.rows.filter(pl.col(FILE) == file)
            if part.layout.tag:
                lines = lines.filter(pl.col(part.layout.tag).is_in(list(part.tags)))
            if part.table.is_package or within.height <= WIDESPREAD * lines.height:
                continue
            whole = None
            with suppress(Rejected):  # with every column, it may be over a limit
                whole = read_file(self.paths[file], replace(self.request, every_column=True)).tables[part.number]
            if whole:
                reject_if_told_apart(whole, part.layout, within)


def _is_channel(tag: str) -> bool:
    return key(tag.rpartition(".")[2]).replace(" ", "_") in STANDARD_CHANNELS

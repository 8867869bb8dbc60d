"""ISO 19848 JSON: time series packages as long tables."""

from collections.abc import Iterator
from typing import Any

import polars as pl
from pydantic_core import from_json

from watchkeeper.inbox.channel_lists import ChannelList, ListVersion
from watchkeeper.inbox.headers import Heading
from watchkeeper.inbox.limits import MOST_JSON_BYTES, Rejected, require_size
from watchkeeper.inbox.numbers import unmistakable
from watchkeeper.inbox.table import LINE, NO_FLAW, Contents, Request, Table

HEADING = Heading(("timestamp", "tag", "value", "quality"))
TIME, TAG, VALUE, QUALITY = "0123"
PARSED_BYTES = 12  # for each byte of JSON


def read_package(data: bytes, request: Request) -> Contents:
    """A table for each version of the channel list that the package names."""
    require_size(len(data), MOST_JSON_BYTES, "As JSON, it is")
    request.room.take(len(data) * PARSED_BYTES)
    try:
        document = from_json(data)
    except ValueError as error:
        raise Rejected(f"Its JSON is invalid or only partly copied: {error}.") from None
    try:
        package = document["Package"]
        if "DataChannelList" in package:
            return Contents(channel_lists=[ChannelList.of(package)])
        parts: dict[ListVersion | None, list[Any]] = {}
        for part in package["TimeSeriesData"]:
            parts.setdefault(ListVersion.of(part.get("DataConfiguration")), []).append(part)
        frames = {version: _long_rows(own, request) for version, own in parts.items()}
    except KeyError as error:
        raise Rejected(f"It is not an ISO 19848 package: {error} is missing.") from None
    except TypeError, AttributeError:
        raise Rejected("It is JSON, but not laid out as an ISO 19848 package.") from None
    tables, line = [], 1
    for version, rows in frames.items():
        numbered = rows.with_row_index(LINE, line).with_columns(NO_FLAW)
        tables.append(Table(HEADING, numbered, ".", "ISO 19848 time series", is_package=True, list_version=version))
        line += rows.height
    return Contents(tables)


def _long_rows(parts: list[Any], request: Request) -> pl.DataFrame:
    times, counts, tags, values, qualities = [], [], [], [], []
    for time, own_tags, own_values, own_qualities in _data_sets(parts):
        if not len(own_tags) == len(own_values) == len(own_qualities) or not isinstance(own_values, list):
            raise Rejected(f"The data set at {time} does not have one value for each channel.")
        times.append(time)
        counts.append(len(own_tags))
        tags += own_tags
        values += own_values
        qualities += own_qualities
    request.room.take_cells(len(values), len(HEADING.names))
    each_time = pl.select(pl.lit(_texts(times)).repeat_by(pl.Series(counts, dtype=pl.UInt32))).to_series()
    rows = pl.DataFrame(
        {
            TIME: each_time.explode(empty_as_null=False),
            TAG: _texts(tags),
            VALUE: _texts(values),
            QUALITY: _texts(qualities),
        }
    )
    # The standard's numbers have a point, whatever the source says of its other files.
    return rows.with_columns(unmistakable(pl.col(VALUE))) if request.decimal == "," else rows


def _data_sets(parts: list[Any]) -> Iterator[tuple[Any, list[Any], list[Any], list[Any]]]:
    for part in parts:
        for table in part.get("TabularData") or []:
            tags = table.get("DataChannelID") or []
            unstated = [None] * len(tags)
            for row in table.get("DataSet") or []:
                yield row["TimeStamp"], tags, row["Value"], row.get("Quality") or unstated
        for row in (part.get("EventData") or {}).get("DataSet") or []:
            yield row["TimeStamp"], [row["DataChannelID"]], [row["Value"]], [row.get("Quality")]


def _texts(cells: list[Any]) -> pl.Series:
    return pl.Series(cells, dtype=pl.String, strict=False)

"""Times in any ordinary spelling, as UTC. A day and month that could be swapped are never guessed."""

import calendar
import re
from datetime import datetime

import polars as pl

from watchkeeper.inbox.limits import Rejected
from watchkeeper.inbox.zones import from_named_zones, from_zone

UTC_TIME = pl.Datetime("us")
EARLIEST = datetime(1990, 1, 1)  # anything older is a clock that was reset
ISO = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]00:?00)?")
SERIAL_DAYS = (32874, 73000)  # 1990 to 2099, as a spreadsheet counts them
DUMMY_DAY = r"(?:1899-12-3\d|190[04]-01-0\d|1970-01-01)"  # the date that a spreadsheet gives a time of day
MIDNIGHT = r"[ T]0?0:00(:00(\.0+)?)?$"  # the time that it gives a date
MAX_OFFSET_MINUTES = 14 * 60  # of any time zone from UTC
ROWS_AT_A_TIME = 250_000  # the pattern below takes some hundred bytes for each
_SECOND_DAYS = ("1900-01-01", "1904-01-02")  # of a workbook's two calendars
_SPELLING = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(?<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(?<c>\d{1,4})\.?"
    r"(?:[T_, ]+(?<hour>\d{1,2})[:.](?<minute>\d\d)(?:[:.](?<second>\d\d)(?:[.,](?<fraction>\d{1,9}))?)?"
    r" ?(?<half>[ap])?(?:\.?m\.?)?)?"
    r" ?(?<utc>Z|UTC|GMT)? ?(?:(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?)?$"
)
_COMPACT = r"^((?:19|20)\d\d)(\d\d)(\d\d)[T_ ]?(\d\d):?(\d\d):?(\d\d)?(Z?)$"
_MONTHS = {name.lower(): str(number) for number, name in enumerate(calendar.month_abbr) if name}
_ORDERS = {"ymd": "abc", "dmy": "cba", "mdy": "cab"}  # where the year, month and day stand


def joined(parts: list[pl.Series]) -> pl.Series:
    """One column from a date and a time. A spreadsheet pads each with a dummy of the other."""
    if len(parts) == 1:
        return parts[0]
    day = parts[0].cast(pl.String).str.strip_chars().str.replace(MIDNIGHT, "")
    return pl.select(pl.concat_str(day, *map(_clock, parts[1:]), separator=" ")).to_series()


def _clock(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Duration:
        cells = pl.select(pl.lit(datetime(1899, 12, 31)) + cells).to_series()
    text = cells.cast(pl.String).str.strip_chars()
    for day in _SECOND_DAYS:  # where no other time has that dummy day, its midnight is a typed 24:00
        midnight = text.str.contains(rf"^{day} 00:00:00(\.0+)?$")
        if midnight.any() and text.str.starts_with(day).sum() == midnight.sum():
            text = text.set(midnight.fill_null(False), "24:00:00")
    return text.str.replace(rf"^{DUMMY_DAY}[ T]", "")


def to_utc(
    cells: pl.Series, lines: pl.Series, spelling: str | None, zone: str, setting: str, tags: pl.Series | None = None
) -> pl.Series:
    """Null where a cell is no time. `setting` names what would settle an ambiguous spelling.

    `tags` tells apart the series that share a table, each of which passes through a repeated hour by itself.
    """
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone:
        return cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None).cast(UTC_TIME)
    if cells.dtype in (pl.Datetime, pl.Date):
        return from_zone(cells.cast(UTC_TIME), zone, tags)
    text = cells.cast(pl.String)
    if tags is None:
        read = _read(text, lines, spelling, setting)
    else:  # such a table repeats each time on many lines
        run = text.rle_id()
        firsts = run.is_first_distinct().arg_true()
        read = _read(text.gather(firsts), lines.gather(firsts), spelling, setting).gather(run)
    local = read.select(pl.when(~pl.col("zoned")).then("time")).to_series()
    if spelling and "%Z" in spelling:
        return read["time"].zip_with(read["zoned"], from_named_zones(local, text, lines, zone, tags))
    return read["time"] if zone == "UTC" else read["time"].zip_with(read["zoned"], from_zone(local, zone, tags))


def _read(text: pl.Series, lines: pl.Series, spelling: str | None, setting: str) -> pl.DataFrame:
    """Each `time`, which is in UTC if it is `zoned`."""
    if spelling and spelling.endswith(" %H%M"):  # a spreadsheet writes 0130 as 130, which %H%M would take for 13:00
        day, clock = (text.str.extract(r"^(.*\S)\s+(\d{1,4})(?:\.0)?\s*$", group) for group in (1, 2))
        text = (day + " " + clock.str.zfill(4).str.replace(r"(\d\d)$", ":$1")).fill_null(text)
        spelling = spelling.replace("%H%M", "%H:%M")
    read = _by_format(text, spelling)
    rest = (read["time"].is_null() & text.is_not_null()).arg_true()
    if len(rest):
        others = _by_pattern(text.gather(rest), lines.gather(rest), spelling, setting)
        read = pl.DataFrame([read[name].scatter(rest, others[name]) for name in read.columns])
    return read


def _by_format(text: pl.Series, spelling: str | None) -> pl.DataFrame:
    """The quick way, for a stated format or plain ISO 8601."""
    zoned = bool(spelling and re.search("%[:#]?z|%s|(?<!%)Z$", spelling))
    if spelling is None and (match := ISO.fullmatch((text[len(text) // 2] if len(text) else None) or "")):
        fraction = "%.f" if match[2] else ""
        spelling, zoned = f"%Y-%m-%d{match[1]}%H:%M:%S{fraction}{match[3] or ''}", bool(match[3])
    time = pl.repeat(None, len(text), dtype=UTC_TIME, eager=True)
    if spelling and "%" in spelling:
        try:
            parsed = text.str.to_datetime(spelling.replace(".%f", "%.f"), time_unit="us", strict=False, cache=False)
        except pl.exceptions.PolarsError as error:
            raise Rejected(f"The time format '{spelling}' cannot be used: {str(error).splitlines()[0]}") from None
        # %Y takes 25 as the year 25, where the pattern below reads it as 2025.
        time = parsed.dt.replace_time_zone(None).set(parsed.dt.year() < 100, None)
    return pl.DataFrame({"time": time}).with_columns(zoned=zoned)


def _by_pattern(text: pl.Series, lines: pl.Series, spelling: str | None, setting: str) -> pl.DataFrame:
    parts = pl.concat(_parts(text.slice(at, ROWS_AT_A_TIME)) for at in range(0, len(text), ROWS_AT_A_TIME))
    firsts = parts["date"].is_first_distinct().arg_true()
    written = parts["date"].gather(firsts)
    fields = written.str.split_exact(" ", 2).struct.rename_fields(["a", "b", "c"]).struct.unnest()
    dates = _dates(fields, text.gather(firsts), lines.gather(firsts), spelling, setting)
    midnight = pl.col("date").replace_strict(written, dates).cast(UTC_TIME)
    return parts.select(time=pl.coalesce(midnight + pl.col("clock"), "counted"), zoned="zoned")


def _parts(text: pl.Series) -> pl.DataFrame:
    """The three fields of each date and the time since its midnight, or else the time that a number counts to."""
    text = text.str.replace_all(r"\s+", " ").str.strip_chars(" '")
    text = text.str.replace(_COMPACT, "$1-$2-$3 $4:$5:${6}$7").str.replace(r":(Z?)$", "$1")
    text = text.str.replace(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", "$1-$2-$3")
    parts = text.str.extract_groups(_SPELLING).struct.unnest()

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(number("hour")).otherwise(number("hour") % 12 + 12 * (half == "p"))
    east = (number("hours") * 60 + number("minutes")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    clock = pl.duration(hours=hour, minutes=number("minute") - east, seconds=number("second"), microseconds=fraction)
    sound = (hour * 60 + number("minute") <= 1440) & (number("minute") < 60) & (number("second") <= 60)
    sound &= east.abs() <= MAX_OFFSET_MINUTES
    # Seconds to nanoseconds since 1970 are told apart by size, and so are a spreadsheet's days since 1900.
    numeric = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    count = pl.lit(numeric.set(text.str.contains("(?i)^.{0,7}e"), None))  # 1.7E+09 has lost its digits
    epoch = pl.coalesce(pl.when(count.is_between(6e8 * k, 5e9 * k)).then(count * (1e6 / k)) for k in (1, 1e3, 1e6, 1e9))
    serial = pl.when(count.is_between(*SERIAL_DAYS)).then(((count - 25569) * 86400).round() * 1e6)
    counted = pl.coalesce(epoch, serial).round().cast(pl.Int64).cast(UTC_TIME)
    return parts.select(
        date=pl.concat_str("a", "b", "c", separator=" "),
        clock=pl.when(sound).then(clock),
        counted=counted,
        zoned=pl.col("utc").is_not_null() | pl.col("sign").is_not_null() | epoch.is_not_null(),
    )


def _dates(parts: pl.DataFrame, text: pl.Series, lines: pl.Series, spelling: str | None, setting: str) -> pl.Series:
    """Read the dates in every order. Those that fit the most must agree."""

    def read(order: str) -> pl.Expr:
        year, month, day = map(pl.col, _ORDERS[order])
        named = month.str.head(3).str.to_lowercase().replace_strict(_MONTHS, default=None)
        century: pl.Expr = (
            pl.when(year.str.len_chars() == 2).then("20" + year).when(year.str.len_chars() == 4).then(year)
        )
        if order == "ymd":
            century = pl.when(named.is_null() | (year.str.len_chars() == 4)).then(century)  # 05-Jan-25 is day first
        spelt = pl.concat_str(century, pl.coalesce(named, month), day, separator="-")
        return pl.when(day.str.len_chars() <= 2).then(spelt.str.to_date("%Y-%m-%d", strict=False))

    readings = parts.select(**{order: read(order) for order in _ORDERS})
    plain = parts.select(
        pl.col("a").str.len_chars().eq(4) | pl.any_horizontal(pl.col("a", "b").str.contains(r"^\D"))
    ).to_series()
    certain = readings.select(pl.when(plain).then(pl.coalesce(pl.all()))).to_series()
    readings = readings.select(pl.when(~plain).then(pl.col(order)).alias(order) for order in _ORDERS)
    stated = "".join(re.findall("%-?([ymd])", (spelling or "").replace("%M", "").lower()))
    most = max(column.count() for column in readings)
    best, *rivals = [stated] if stated in _ORDERS else [each.name for each in readings if each.count() == most]
    for rival in rivals:
        differ = (readings[best] != readings[rival]).arg_true()
        if len(differ):
            at = differ[0]
            raise Rejected(
                f"'{text[at]}' could be {readings[best][at]:%d %B %Y} or {readings[rival][at]:%d %B %Y}. "
                f'Write dates as YYYY-MM-DD, or set {setting} in fleet.toml, such as "%d/%m/%Y %H:%M:%S".',
                lines[at],
            )
    if stated not in _ORDERS:
        stray = (readings[best].is_null() & readings.select(pl.coalesce(pl.all()).is_not_null()).to_series()).arg_true()
        if len(stray) and best != "ymd" and readings.drop("ymd")[stray].count().sum_horizontal().item():
            raise Rejected(f"'{text[stray[0]]}' has its day and month in another order than the rest.", lines[stray[0]])
    return certain.fill_null(readings[best])

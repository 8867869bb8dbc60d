"""What reading some files gave: their rows, what was set aside, and what each file's sender should hear."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from watchkeeper.inbox.table import FLAW, LINE, Problem
from watchkeeper.inbox.text import some
from watchkeeper.transforms.channels import WHOLE_ROW

FILE, ENGINE = "file_id", "engine_id"
ROWS = pl.Schema({FILE: pl.Int32(), ENGINE: pl.String(), "ts": pl.Datetime("us")})  # and channels
PROBLEMS = pl.Schema(
    {
        FILE: pl.Int32,
        ENGINE: pl.String,
        "day": pl.Date,
        "channel": pl.String,
        "problem": pl.String,
        "row_count": pl.Int64,
        LINE: pl.Int64,
    }
)
TRACE = 0.01  # of a file's lines, or of a channel's cells. Losing more needs attention.
MOST_REMARKS = 5

# The problems by which something is lost. The others set aside what never was a reading, or is not wanted.
LOSSES = {
    Problem.BAD_TIME: "without a readable time",
    Problem.TOO_MANY_FIELDS: "with more fields than the header",
    Problem.TOO_FEW_FIELDS: "with fewer fields than the header",
    Problem.OPEN_QUOTE: "with a quotation mark that does not close",
    Problem.CUT_SHORT: "cut short",
    Problem.FUTURE_TIME: "with a time in the future",
    Problem.CLOCK_RESET: "with a time before 1990",
    Problem.UNKNOWN_ENGINE: "of an unknown engine",
    Problem.SENTINEL: "with a sentinel in place of every reading",
    Problem.NOT_A_NUMBER: "with text in place of a number",
    Problem.BAD_QUALITY: "of bad quality",
    Problem.UNKNOWN_UNIT: "in a unit that does not fit",
    Problem.INCOMPLETE_FORMULA: "for which the formula lacks a tag",
}


@dataclass
class Findings:
    """What comes up while some files are read together."""

    aside: list[pl.LazyFrame] = field(default_factory=list)
    remarks: list[tuple[int | None, str]] = field(default_factory=list)  # about one file, or all of them
    bad_codes: set[str] = field(default_factory=set)  # the quality codes for which values were set aside
    # By file and name of the vessel column: each ship's normalised label, and how it was first written.
    vessel_labels: dict[tuple[int, str], dict[str, str]] = field(default_factory=dict)

    def set_aside(
        self, rows: pl.DataFrame, problem: Problem | None, engine_id: str | None = None, channel: str = WHOLE_ROW
    ) -> None:
        """Note these rows, or their cells of one channel. Without a `problem`, each row has its own flaw."""

        def column(name: str, otherwise: object) -> pl.Expr:
            return pl.col(name) if name in rows.columns else pl.lit(otherwise).alias(name)

        if rows.height:
            reason = pl.col(FLAW) if problem is None else pl.lit(problem.value)
            own = rows.lazy().select(
                FILE,
                column(ENGINE, engine_id),
                pl.col("ts").dt.date().alias("day"),
                pl.lit(channel).alias("channel"),
                reason.alias("problem"),
                column("row_count", 1),
                column(LINE, None),
            )
            self.aside.append(own.cast(PROBLEMS))

    def problems(self) -> pl.DataFrame:
        """What was set aside, counted by file and day."""
        if not self.aside:
            return PROBLEMS.to_frame()
        days = pl.concat(self.aside).group_by(FILE, ENGINE, "day", "channel", "problem")
        return days.agg(pl.col("row_count").sum(), pl.col(LINE).min()).collect()

    def remark(self, text: str, file: int | None = None) -> None:
        self.remarks.append((file, text))


@dataclass
class FileNotes:
    description: str = ""
    rejection: str | None = None
    rows_read: int = 0
    unmapped: list[str] = field(default_factory=list)
    is_channel_list: bool = False
    remarks: list[str] = field(default_factory=list)  # each of which needs attention
    bad_codes: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Loss:
    """Lines of one file, or cells of one of its channels, that were set aside for one reason."""

    engine_id: str | None
    channel: str
    problem: Problem
    count: int
    line: int | None  # the first
    landed: int  # of that channel's cells


@dataclass(frozen=True)
class Logs:
    rows: pl.DataFrame  # file, engine, ts and channels, with one row for each file, engine and time
    problems: pl.DataFrame
    notes: dict[int, FileNotes]

    @classmethod
    def rejecting(cls, files: Iterable[int], cause: str) -> Logs:
        return cls(ROWS.to_frame(), PROBLEMS.to_frame(), {file: FileNotes(rejection=cause) for file in files})

    @classmethod
    def together(cls, parts: Sequence[Logs]) -> Logs:
        return cls(
            pl.concat([each.rows for each in parts], how="diagonal"),
            pl.concat([each.problems for each in parts]),
            {file: notes for each in parts for file, notes in each.notes.items()},
        )

    def summaries(self) -> dict[int, dict[str, Any]]:
        """By file: its counts, its first and last time, its message, and whether that needs attention."""
        ts = pl.col("ts")
        times = pl.len() if self.rows[ENGINE].n_unique() == 1 else ts.n_unique()
        spans = self.rows.group_by(FILE).agg(row_count=times, first_reading=ts.min(), last_reading=ts.max())
        found, losses = spans.rows_by_key(FILE, named=True, unique=True), self._losses()
        unmapped = set(self.problems.filter(problem=Problem.UNMAPPED_TAG.value)[FILE])
        summaries = {}
        for file, notes in self.notes.items():
            remarks = list(dict.fromkeys(notes.remarks))
            if len(remarks) > MOST_REMARKS:
                remarks[MOST_REMARKS:] = [f"There are {len(remarks) - MOST_REMARKS} more such remarks."]
            if file not in found and not notes.is_channel_list:
                remarks.insert(0, f"It holds no readings{' of a tag in the map' if file in unmapped else ''}.")
            if notes.rejection:
                remarks = [notes.rejection]
            own = losses.get(file, [])
            summaries[file] = found.get(file, {"row_count": 0, "first_reading": None, "last_reading": None}) | {
                "rows_read": 0 if notes.rejection else notes.rows_read,
                "needs_attention": bool(remarks) or _is_more_than_a_trace(own, notes.rows_read),
                "message": " ".join([*remarks, *_described(own, notes.bad_codes)]) or None,
            }
        return summaries

    def _losses(self) -> dict[int, list[Loss]]:
        problems = self.problems.filter(pl.col("problem").is_in([each.value for each in LOSSES]))
        if problems.is_empty():
            return {}
        totals = problems.group_by(FILE, ENGINE, "channel", "problem").agg(
            pl.col("row_count").sum(), pl.col(LINE).min()
        )
        counts = (
            self.rows.group_by(FILE, ENGINE).agg(pl.all().count()).rows_by_key([FILE, ENGINE], named=True, unique=True)
        )
        losses: dict[int, list[Loss]] = {}
        for file, engine_id, channel, problem, count, line in totals.sort(LINE, "problem", "channel").iter_rows():
            landed = counts.get((file, engine_id), {}).get(channel, 0)
            # A sentinel is the logger's word for an empty cell, and news only if its channel has nothing else.
            if problem != Problem.SENTINEL or not landed:
                losses.setdefault(file, []).append(Loss(engine_id, channel, Problem(problem), count, line, landed))
        return losses


def _is_more_than_a_trace(losses: Sequence[Loss], lines: int) -> bool:
    for loss in losses:
        is_lines = loss.channel == WHOLE_ROW
        alike = (
            each for each in losses if each.channel == loss.channel and (is_lines or each.engine_id == loss.engine_id)
        )
        lost = sum(each.count for each in alike)
        if lost > TRACE * (lines if is_lines else lost + loss.landed):
            return True
    return False


def _described(losses: Sequence[Loss], bad_codes: Collection[str]) -> list[str]:
    by_problem: dict[Problem, list[Loss]] = {}
    for loss in losses:
        by_problem.setdefault(loss.problem, []).append(loss)
    phrases = []
    for problem, own in by_problem.items():
        phrase = f"{sum(each.count for each in own):,} {LOSSES[problem]}"
        if channels := dict.fromkeys(each.channel for each in own if each.channel != WHOLE_ROW):
            phrase += f" ({some(channels, 3)})"
        phrases.append(f"{phrase}, from line {own[0].line}" if own[0].line else phrase)
    sentences = [f"Set aside: {'; '.join(phrases)}."] if phrases else []
    if Problem.BAD_QUALITY in by_problem:
        sentences.append(f"If quality {some(sorted(bad_codes))} is good, list it in the source's good_quality.")
    return sentences

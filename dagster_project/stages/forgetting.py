"""Taking a wrong file's rows out again."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from watchkeeper.errors import WatchkeeperError, did_you_mean
from watchkeeper.session import Session
from watchkeeper.stages.arrivals import Version, stored_versions
from watchkeeper.stages.calendar import review_days
from watchkeeper.stages.filing import take_out
from watchkeeper.warehouse.versions import copy_resent_rows, drop_unused_versions, pop_withdrawn_rows


@dataclass(frozen=True)
class Forgotten:
    paths: list[str]
    rows: int
    first: datetime
    last: datetime
    rows_left: int  # of earlier versions under the same paths
    restored_row_count: int  # rows of earlier versions that the forgotten ones had withdrawn or repeated


def forget(session: Session, path: Path, every_version: bool) -> Forgotten:
    """`path` is a file or a folder of the inbox, which need not still be there.

    Of a file that was rewritten, only the last version that gave rows is meant. The others may be years of history,
    and get back the rows that it restated.
    """
    warehouse = session.warehouse
    named, is_folder = _named(session, path)
    holding = sorted((each for each in named if each.row_count), key=lambda each: each.recency)
    if not holding:
        raise WatchkeeperError(f"{path} has no rows in the warehouse.")
    superseded = [each for each in named if not each.row_count and not each.is_latest]
    chosen = [*holding, *superseded] if every_version or is_folder else holding[-1:]
    files = [each.file_id for each in chosen]
    with warehouse.transaction():
        copy_resent_rows(warehouse, files)
        restored_rows = pop_withdrawn_rows(warehouse, files)
        take_out(warehouse, chosen, restored_rows)
        warehouse.rows("DELETE FROM work.file_problems WHERE file_id IN ?", files)
        warehouse.rows(
            """UPDATE work.files SET status = 'forgotten', row_count = 0, rows_read = 0, first_reading = NULL,
                last_reading = NULL, map_changed = false,
                message = 'Its rows were taken out by `watchkeeper forget`. It lands again if it is changed or moved.'
            WHERE file_id IN ?""",
            files,
        )
        drop_unused_versions(warehouse)
    review_days(session)
    times = [end for each in chosen for end in (each.first_reading, each.last_reading) if end]
    rows = sum(each.row_count for each in chosen)
    paths = sorted({each.path for each in chosen if each.row_count})
    left = warehouse.value("SELECT coalesce(sum(row_count), 0) FROM work.files WHERE path IN ?", paths)
    return Forgotten(paths, rows, min(times), max(times), left, restored_rows.n_unique(["file_id", "ts"]))


def _named(session: Session, path: Path) -> tuple[list[Version], bool]:
    """The path may be given from the fleet folder, from the inbox, or as the shell would take it."""
    root, versions = session.fleet.folder.root, stored_versions(session.warehouse)
    spellings = [path.as_posix(), f"inbox/{path.as_posix()}"]
    for whole in (path.absolute(), path.resolve()):
        if whole.is_relative_to(root):
            spellings.append(whole.relative_to(root).as_posix())
    for name in spellings:
        if files := [each for each in versions if each.path == name]:
            return files, False
        if name != "inbox" and (within := [each for each in versions if each.path.startswith(f"{name}/")]):
            return within, True
    hint = did_you_mean(spellings[-1], {each.path for each in versions})
    raise WatchkeeperError(f"{path} is not a file or a ship's folder that has landed.{hint}")

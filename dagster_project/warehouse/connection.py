"""Opening a database file with the settings that every connection here needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from watchkeeper.errors import WatchkeeperError
from watchkeeper.folder import Folder

FORMAT = 3


def connect(path: Path, read_only: bool = False) -> duckdb.DuckDBPyConnection:
    config: dict[str, str | bool | int | float | list[str]] = {"autoinstall_known_extensions": False}
    if not read_only:
        # Clients from DuckDB 1.1 on read this storage format. Past the memory limit, a query spills to disk.
        config |= {"storage_compatibility_version": "v1.0.0", "memory_limit": "1GB"}
    connection = duckdb.connect(path, read_only, config)
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


def log_of(database: Path) -> Path:
    return database.with_name(database.name + ".wal")


def format_of(connection: duckdb.DuckDBPyConnection, path: Path) -> int:
    """A format that this release cannot know is refused."""
    try:
        [(found,)] = connection.execute("SELECT value::INTEGER FROM work.job WHERE key = 'format'").fetchall()
    except duckdb.CatalogException, ValueError:
        raise WatchkeeperError(f"{path} is not a Watchkeeper warehouse. Move it away, and run again.") from None
    if found > FORMAT:
        raise WatchkeeperError(
            f"{path} has format {found}, and this Watchkeeper knows up to format {FORMAT}. "
            "Nothing was changed. Upgrade Watchkeeper."
        )
    return int(found)


@contextmanager
def open_published(folder: Folder) -> Iterator[duckdb.DuckDBPyConnection]:
    """Until a run has migrated a warehouse of an earlier format, it is read through a migrated copy."""
    if not folder.published.exists():
        folder.existing_settings()
        raise WatchkeeperError(f"Nothing is published in {folder.root} yet. `watchkeeper run` does that.")
    try:
        published = connect(folder.published, read_only=True)
    except duckdb.IOException as error:
        advice = "If it is damaged, `watchkeeper run` publishes it again"
        raise WatchkeeperError(f"{folder.published} cannot be opened. {advice}. ({error})") from None
    with published as connection:
        if format_of(connection, folder.published) == FORMAT:
            yield connection
            return
    from watchkeeper.warehouse.migrating import migrate

    with TemporaryDirectory() as scratch:
        migrate(folder.published, copy := Path(scratch, folder.published.name))
        with connect(copy, read_only=True) as connection:
            yield connection

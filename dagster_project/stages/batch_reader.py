"""Reading the same days of many engines in one query, since a query costs more than a night's rows do."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from watchkeeper.stages.stage import Span
from watchkeeper.warehouse.database import Reader


class BatchReader(Reader):
    """For preparing a batch's spans in their order. The warehouse must not change while it is in use."""

    def __init__(self, warehouse: Reader, spans: Sequence[Span]) -> None:
        super().__init__(warehouse.connection)
        self._days = {span.owner.key: (span.first, span.last) for span in spans}
        self._ahead: dict[object, dict[tuple[str, str], pl.DataFrame]] = {}
        self._channels: set[str] | None = None

    def of_engine(self, engine: tuple[str, str], columns: str, table: str, where: str, *values: Any) -> pl.DataFrame:
        """Once a second engine asks the same, it is read for all those after it that are at the same days."""
        asked, keys = (columns, table, where, values), list(self._days)
        if engine not in self._ahead.get(asked, ()):
            alike = [each for each in keys[keys.index(engine) :] if self._days[each] == self._days[engine]]
            self._ahead[asked] = self.of_engines(alike if asked in self._ahead else [engine], *asked[:3], *values)
        return self._ahead[asked][engine]

    def channels(self) -> set[str]:
        self._channels = self._channels or super().channels()
        return self._channels

"""Creating views that read their own database file, under whatever name a client attaches it.

DuckDB looks up a view's tables in the view's own schema, and then in the connection's default database. A view in
`work` that names a table of `main` therefore fails after ATTACH, or reads another warehouse. A schema-qualified name
fixes that from DuckDB 2.0 on. In DuckDB 1.x no name fixes it, so no stored view may depend on a view in `work`.
"""

import json
import re
from collections.abc import Iterator, Mapping
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

import duckdb

_VIEW_QUERY = re.compile(r"^CREATE OR REPLACE VIEW [\w.]+ AS\b(.*);", re.MULTILINE | re.DOTALL)
_QUALIFIED_NAME = re.compile(rb'[\w".]+')


class TableReference(NamedTuple):
    byte_offset: int
    schema_name: str
    table_name: str
    has_alias: bool

    @property
    def name(self) -> str:
        """The name as the files in `sql/` declare it."""
        return f"{self.schema_name}.{self.table_name}".removeprefix("main.")


def create_views(connection: duckdb.DuckDBPyConnection, statements: Mapping[str, str]) -> None:
    """Create the views in dependency order. `statements` maps each view's name to its CREATE statement.

    Every table reference is qualified with its schema, and every reference to a view in `work` is inlined.
    """
    queries = {name: _VIEW_QUERY.findall(statement)[0] for name, statement in statements.items()}
    references = {name: _parse_references(connection, query) for name, query in queries.items()}
    dependencies = {name: [each.name for each in references[name] if each.name in queries] for name in queries}
    subqueries: dict[str, str] = {}
    for name in TopologicalSorter(dependencies).static_order():
        query = _rewrite_references(queries[name], references[name], subqueries)
        connection.execute(f"CREATE OR REPLACE VIEW {name} AS {query}")
        if name.startswith("work."):
            subqueries[name] = query


def _parse_references(connection: duckdb.DuckDBPyConnection, query: str) -> list[TableReference]:
    connection.extract_statements(query)  # raises on a syntax error, which json_serialize_sql only describes
    [(syntax_tree,)] = connection.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
    return list(_find_references(json.loads(syntax_tree)["statements"], frozenset()))


def _find_references(node: Any, cte_names: frozenset[str]) -> Iterator[TableReference]:
    """Yield the references to stored tables and views below `node`. `cte_names` has the CTEs that are in scope."""
    if isinstance(node, list):
        for child in node:
            yield from _find_references(child, cte_names)
    elif isinstance(node, dict):
        if node.get("type") == "BASE_TABLE" and (node["schema_name"] or node["table_name"] not in cte_names):
            schema_name = node["schema_name"] or "main"
            yield TableReference(node["query_location"], schema_name, node["table_name"], bool(node["alias"]))
        if node.get("type") == "RECURSIVE_CTE_NODE":
            cte_names |= {node["cte_name"]}
        for cte in node.pop("cte_map", {"map": []})["map"]:
            yield from _find_references(cte["value"], cte_names)
            cte_names |= {cte["key"]}
        yield from _find_references(list(node.values()), cte_names)


def _rewrite_references(query: str, references: list[TableReference], subqueries: Mapping[str, str]) -> str:
    text = query.encode()
    for reference in sorted(set(references), reverse=True):
        if reference.name in subqueries:
            alias = "" if reference.has_alias else f" AS {reference.table_name}"
            replacement = f"({subqueries[reference.name]}\n){alias}"
        else:
            replacement = f'{reference.schema_name}."{reference.table_name}"'
        remainder = _QUALIFIED_NAME.sub(b"", text[reference.byte_offset :], count=1)
        text = text[: reference.byte_offset] + replacement.encode() + remainder
    return text.decode()

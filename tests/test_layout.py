import ast

import pytest

from fleets import ROOT

OURS = "watchkeeper"
ALLOWED = {
    "transforms": ["transforms"],
    "sql": [],
    "models": ["models", "transforms"],
    "expectations": ["expectations", "transforms"],
}


@pytest.mark.parametrize("folder", ALLOWED)
def test_imports_point_down_only(folder):
    nodes = [node for path in (ROOT / folder).rglob("*.py") for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert not {name.split(".")[0] for name in imported} & {"dagster", "duckdb"}
    assert {name.split(".")[1] for name in imported if name.startswith(OURS)} <= set(ALLOWED[folder])

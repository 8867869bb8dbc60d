"""Imports the heavy libraries before worker threads start.

They are imported lazily, so that a run with nothing new is quick. But several libraries look for each other in
`sys.modules` without taking the import lock: scikit-learn and DuckDB then find a half-initialised pandas.
"""

from functools import cache
from importlib import import_module
from pkgutil import walk_packages

READER_LIBRARIES = ("pandas", "pyarrow", "pint", "sqlglot")
COMPUTE_PACKAGES = ("watchkeeper.transforms", "watchkeeper.expectations", "watchkeeper.models")


def import_reader_libraries() -> None:
    """Import what reading a log file and storing its rows may need."""
    for module_name in READER_LIBRARIES:
        import_module(module_name)


@cache
def import_compute_packages() -> None:
    """Import every module that a stage may use, and so the libraries of a stage that is added later too."""
    import_reader_libraries()
    for package_name in COMPUTE_PACKAGES:
        for module in walk_packages(import_module(package_name).__path__, f"{package_name}."):
            import_module(module.name)

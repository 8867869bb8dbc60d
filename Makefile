PYTHON_VERSION := $(shell cat .python-version)
# The first interpreter that reports that version. `make PYTHON=/path/to/python` names another.
PYTHON ?= $(shell for each in python$(PYTHON_VERSION) python3 python "$$(uv python find $(PYTHON_VERSION) 2>/dev/null)"; do \
	"$$each" --version 2>/dev/null | grep -qF ' $(PYTHON_VERSION).' && echo "$$each" && break; done)
# TORCH=cpu takes torch from PyTorch's own index, without the 3 GB of CUDA that PyPI's brings on Linux.
TORCH ?=
TORCH_INDEXES := https://download.pytorch.org/whl
BIN := .venv/bin
VENV_PYTHON := $(BIN)/python$(PYTHON_VERSION)
FOLDERS := dagster_project expectations models sql transforms
# A strict editable install lists the files, which mypy and editors need, so it is redone when the list changes.
LISTING := $(shell find $(FOLDERS) -type f -not -name '*.pyc' | sort | cksum | cut -d' ' -f1)
INSTALLED := .venv/installed-$(LISTING)
DEVELOPING := .venv/developing
OLD_DUCKDB := .venv/old-duckdb

.PHONY: demo test lint wheel install

demo: $(INSTALLED)
	$(BIN)/watchkeeper demo

install: $(INSTALLED)

# Each core has a test process of its own, so torch's, numpy's and polars' idle threads would only spin.
test: $(DEVELOPING) $(OLD_DUCKDB)
	OMP_NUM_THREADS=1 POLARS_MAX_THREADS=1 OLD_DUCKDB=$(abspath $(OLD_DUCKDB)) $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

lint: $(DEVELOPING)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p watchkeeper

wheel: $(DEVELOPING)
	rm -rf build/lib dist
	$(BIN)/python -m build --wheel

# An environment of another Python version lacks this file, and is replaced.
$(VENV_PYTHON):
	$(if $(PYTHON),,$(error Python $(PYTHON_VERSION) was not found. Install it, for example with `uv python install $(PYTHON_VERSION)`, and run make again))
	"$(PYTHON)" -m venv --clear .venv

$(INSTALLED): pyproject.toml constraints.txt | $(VENV_PYTHON)
ifneq ($(TORCH),)
	$(BIN)/pip install --quiet --no-deps -c constraints.txt torch --index-url $(TORCH_INDEXES)/$(TORCH)
endif
	$(BIN)/pip install --quiet -c constraints.txt -e . --config-settings editable_mode=strict
	rm -f .venv/installed-*
	touch $@

$(DEVELOPING): $(INSTALLED)
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]' --config-settings editable_mode=strict
	touch $@

# The oldest DuckDB client that has a build for this Python. A test reads the warehouse with it.
$(OLD_DUCKDB): | $(VENV_PYTHON)
	$(BIN)/pip install --quiet --no-deps --target $@ duckdb==1.4.2

# Each target sets up all that it needs in .venv, with uv if it is on PATH and else with pip.
PYTHON ?= python3
BIN := .venv/bin
UV := $(shell command -v uv)
INSTALL := $(if $(UV),$(UV) pip install --python $(BIN)/python,$(BIN)/python -m pip install) \
	--quiet --constraint deploy/constraints.txt --editable
SOURCES := pyproject.toml deploy/constraints.txt
BENCHMARKS := line scale ageing commands cluster spectra vision verdicts image_papers pieces \
	fingerprints fingerprints_index plant_accuracy learning dashboard stock_import orders year

.PHONY: demo test lint bench soak yard

demo: .venv/product
	$(BIN)/slabtrace demo $(ARGS)

test: .venv/tools
	$(BIN)/pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: .venv/tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32 core edge
	$(BIN)/lint-imports

# ARGS="--data DIR" adds the figures on real data; ARGS=--quick takes a few minutes.
bench: .venv/tools
	set -e; for name in $(BENCHMARKS); do \
		echo "== $$name"; PYTHONPATH=. $(BIN)/python benchmarks/$$name.py $(ARGS); done

soak: .venv/tools
	$(BIN)/python -m tests.soak --runner local $(ARGS)
	$(BIN)/python -m tests.soak --runner faust $(ARGS)

yard: .venv/tools
	$(BIN)/python -m tests.yard $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else \
	"Slabtrace needs Python 3.11 or later: name one with make PYTHON=python3.12")'
	$(if $(UV),$(UV) venv --quiet --python $(PYTHON) .venv,$(PYTHON) -m venv .venv)

.venv/product: $(SOURCES) | $(BIN)/python
	@echo "Installing Slabtrace in .venv"
	$(INSTALL) .
	touch $@

.venv/tools: $(SOURCES) | $(BIN)/python
	@echo "Installing Slabtrace and its test tools in .venv"
	$(INSTALL) '.[dev]'
	touch $@ .venv/product

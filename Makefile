PYTHON ?= python3
BIN := .venv/bin
# Tests mostly wait on other processes, so one more worker than cores keeps them busy.
JOBS ?= 3
# Packages are installed uncompiled. Without a bytecode cache, every process that a test starts compiles them again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup tools demo test test-fast test-install test-extended chaos bench lint format pins

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	touch $@

tools: setup
	$(BIN)/stackwright tools install --only sandbox

demo: tools
	PATH="$(CURDIR)/$(BIN):$$PATH" bash examples/demo.sh

test: tools
	$(BIN)/pytest -n $(JOBS) --dist worksteal -m 'not extended'

test-fast: setup
	$(BIN)/pytest -n 2 -m 'not (binaries or slow or extended)'

test-install: tools
	$(BIN)/pytest -m extended tests/test_installation.py

test-extended: tools
	$(BIN)/pytest -m extended --ignore tests/chaos

chaos: tools
	$(BIN)/pytest -m extended -rP --show-capture=stdout tests/chaos

bench: tools
	$(BIN)/python -m benchmarks $(ONLY)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

pins: setup
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --no-annotate --no-header --quiet -o constraints.txt

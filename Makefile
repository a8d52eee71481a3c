# Needs only Python 3.11+ and make. Each target builds .venv if it must.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint schema soak bench

demo: .venv/.base
	@$(BIN)/python docs/demo.py

test: .venv/.test
	$(BIN)/python -m pytest -q -n auto

soak: .venv/.test
	SOAK=1 $(BIN)/python -m pytest -q -n auto tests/durability tests/cost
	$(BIN)/python tests/bench/aging.py

bench: .venv/.test .venv/.bench
	$(BIN)/python tests/bench/speed.py $(BENCH_FLAGS)

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schema: .venv/.base
	$(BIN)/python -m memd.schema schema

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.%: .venv/.base
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@

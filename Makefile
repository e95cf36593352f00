PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test bench-page

run: .venv/has-app
	$(BIN)/poolviz app

test: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2

bench-page: .venv/has-test
	$(BIN)/python -m benchmarks.page

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-app: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -r requirements.txt
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e '.[$*]'
	touch $@

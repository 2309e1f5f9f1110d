PYTHON ?= python3
CONDA ?= micromamba
BIN := .venv/bin
IN_CONDA := PATH="$(CURDIR)/.conda/bin:$$PATH"

.PHONY: demo test test-all lint benchmark

demo: .venv/installed
	$(BIN)/chirplab demo

test: .venv/installed-dev
	$(BIN)/pytest -n auto -m "not external and not slow"

test-all: test .conda/installed
	$(BIN)/pytest -n auto -m "slow and not external"
	$(IN_CONDA) .conda/bin/python -m pytest -n auto -m external

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark: .conda/installed
	.conda/bin/python -m pip install --quiet -r benchmarks/requirements.txt
	$(IN_CONDA) .conda/bin/python -m benchmarks $(STEPS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/installed

.conda/installed: environment.yml pyproject.toml
	rm -rf .conda
	$(CONDA) env create --yes --quiet --prefix "$(CURDIR)/.conda" --file environment.yml
	.conda/bin/python -m pip install --quiet --editable ".[dev]"
	touch $@

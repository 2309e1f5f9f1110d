PYTHON ?= python3
CONDA ?= micromamba
BIN := .venv/bin
IN_CONDA := PATH="$(CURDIR)/.conda/bin:$$PATH"
RESOLVE := $(BIN)/uv pip compile --quiet pyproject.toml --extra dask --python $(BIN)/python --only-binary :all:
# The tests that lean most on libraries, and those that run every estimator from end to end.
LOWEST_TESTS := tests/cli tests/core tests/experiments tests/ingest tests/report tests/store tests/study \
	tests/llm/test_client.py tests/llm/test_endpoint.py tests/scoring/test_embedded.py tests/structure/test_graph_files.py

.PHONY: demo test test-all test-encoders test-lowest test-wheels lint docs benchmark

demo: .venv/installed
	$(BIN)/chirplab demo

test: .venv/installed-dev
	$(BIN)/pytest -n auto --dist worksteal -m "not external and not slow"

test-all: test test-wheels test-lowest .conda/installed
	$(BIN)/pytest -n auto --dist worksteal -m "slow and not external"
	$(IN_CONDA) .conda/bin/python -m pytest -n auto --dist worksteal -m "external and not encoders"

# Apart, since sentence-transformers brings PyTorch and an older tokenizers.
test-encoders:
	$(PYTHON) -m venv .encoders
	.encoders/bin/python -m pip install --quiet torch==2.13.0 pytest hypothesis --editable ".[encoders]"
	.encoders/bin/pytest tests/scoring/test_encoders.py

test-wheels: .venv/installed-dev
	$(RESOLVE) --python-platform x86_64-pc-windows-msvc >/dev/null
	$(RESOLVE) --python-platform aarch64-apple-darwin >/dev/null

test-lowest: .venv/installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .lowest
	$(RESOLVE) --resolution lowest-direct >.lowest/versions.txt
	$(BIN)/uv pip install --quiet --python .lowest --constraints .lowest/versions.txt --editable ".[dev]"
	NUMBA_CACHE_DIR="$(CURDIR)/.lowest/numba" .lowest/bin/pytest -n auto --dist worksteal -m "not external and not slow" $(LOWEST_TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/installed-dev
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . build/site
	@echo "The manual is at build/site/docs/index.html"

benchmark: .conda/installed
	.conda/bin/python -m pip install --quiet -r benchmarks/requirements.txt
	.conda/bin/python -m pip install --quiet --no-deps convokit # its own list brings PyTorch, which coordination does not use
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

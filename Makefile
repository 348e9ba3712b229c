PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
PYTEST := $(BIN)/pytest --durations 10
IN_PARALLEL := --numprocesses logical --maxprocesses 8 --dist worksteal
STATIC := kernelindex/static
FORMAT_CSS := $(BIN)/css-beautify --indent-size 2 --end-with-newline --space-around-combinator
FORMAT_JS := $(BIN)/js-beautify --indent-size 2 --end-with-newline --brace-style collapse,preserve-inline
# In these plain-text templates, a break in a long line would be a break in the output.
UNBREAKABLE := llms.txt account_already_exists_message.txt

# The tests start hundreds of processes, and each would compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run install test test-all lint format runner gpu-check bench

run: .venv/.installed
	$(BIN)/python manage.py serve --port $(PORT)

install: .venv/.installed .venv/.torch

test: .venv/.installed
	$(PYTEST) $(IN_PARALLEL) --only quick

# ONLY=slow leaves out what `make test` runs. ONLY=database leaves out what needs no database.
test-all: install
	$(BIN)/python -m tests.needs
	$(PYTEST) $(IN_PARALLEL) -m 'not timed' $(ONLY:%=--only %)
	$(PYTEST) -m timed $(ONLY:%=--only %)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/djlint templates --check --lint
	$(FORMAT_CSS) --check $(STATIC)/*.css
	$(FORMAT_JS) --check $(STATIC)/*.js
	@# The formatters leave a line long where a break could show on the page, so this lists lines over 120 characters.
	! LC_ALL=C.UTF-8 grep -rnE '^.{121}' $(UNBREAKABLE:%=--exclude=%) templates $(STATIC)

format: .venv/.installed
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .
	$(BIN)/djlint templates --reformat --quiet --warn
	$(FORMAT_CSS) --replace $(STATIC)/*.css
	$(FORMAT_JS) --replace $(STATIC)/*.js

runner: .venv/.torch
	$(BIN)/python manage.py local_runner

gpu-check: .venv/.torch
	$(BIN)/pytest -m gpu
	$(BIN)/python -m benchmarks.harness $(if $(KERNELBENCH),--kernelbench $(KERNELBENCH))

bench: .venv/.installed .venv/.torch
	$(BIN)/python -m benchmarks $(EXPORT) $(if $(PARTS),--parts $(PARTS)) \
		$(if $(KERNELBENCH),--kernelbench $(KERNELBENCH)) $(if $(MINUTES),--minutes $(MINUTES))

.venv/.installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint requirements.txt --editable '.[dev]'
	touch $@

# pip, unlike uv, honours the machine's own choice of PyTorch build.
# PyTorch builds inline CUDA with the ninja program, whose Python package would overwrite django-ninja's.
.venv/.torch: | .venv/.installed
	$(BIN)/pip install --quiet torch==2.13.0 einops numpy
	$(BIN)/pip install --quiet --upgrade --target .venv/ninja ninja
	cp .venv/ninja/bin/ninja $(BIN)/
	touch $@

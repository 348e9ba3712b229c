PYTHON ?= $(shell read version < .python-version; command -v python$$version || echo python3)
PORT ?= 8000
BIN := .venv/bin
PYTEST := $(BIN)/pytest --durations 10
IN_PARALLEL := --numprocesses logical --maxprocesses 8 --dist worksteal
UV_INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint requirements.txt
IS_NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 14))'
STATIC := kernelindex/static
FORMAT_CSS := $(BIN)/css-beautify --indent-size 2 --end-with-newline --space-around-combinator
FORMAT_JS := $(BIN)/js-beautify --indent-size 2 --end-with-newline --brace-style collapse,preserve-inline
# In these plain-text templates, a break in a long line would be a break in the output.
UNBREAKABLE := llms.txt account_already_exists_message.txt

# The tests start hundreds of processes, and each would compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run install test test-all test-timed lint format runner gpu-check bench

run: .venv/.installed
	$(BIN)/python manage.py serve --port $(PORT)

install: .venv/.installed .venv/.torch

test: .venv/.installed
	$(PYTEST) $(IN_PARALLEL) --only quick

# ONLY=slow leaves out what `make test` runs. ONLY=database leaves out what needs no database.
# The timed tests need the machine to themselves. TIMED=later leaves them for `make test-timed`.
test-all: install
	$(BIN)/python -m tests.needs
	$(PYTEST) $(IN_PARALLEL) -m 'not timed' $(ONLY:%=--only %)
	$(if $(TIMED),,$(MAKE) test-timed)

test-timed: install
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

# An environment that an older Python made is replaced.
.venv/.installed: pyproject.toml requirements.txt
	@$(BIN)/python $(IS_NEW_ENOUGH) 2>/dev/null || $(PYTHON) $(IS_NEW_ENOUGH) || \
		{ echo "KernelIndex needs Python 3.14 or later: install it, or name it with PYTHON=/path/to/python."; exit 1; }
	@$(BIN)/python $(IS_NEW_ENOUGH) 2>/dev/null || $(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint requirements.txt uv
	$(UV_INSTALL) --compile-bytecode --editable '.[dev]'
	touch $@

# UV_TORCH_BACKEND chooses another build than PyPI's, such as cpu.
# The tests compile CUDA with NVIDIA's nvcc wheel, at the version of PyTorch's own toolkit.
# PyTorch builds inline CUDA with the ninja program, whose Python package would overwrite django-ninja's.
.venv/.torch: .venv/.installed
	$(UV_INSTALL) --compile-bytecode torch==2.16.0 apache-tvm-ffi einops numpy 'cuda-toolkit[cccl,cudart,nvcc]'
	$(UV_INSTALL) --target .venv/ninja ninja
	cp .venv/ninja/bin/ninja $(BIN)/
	touch $@

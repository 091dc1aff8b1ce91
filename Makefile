VERSION := $(shell cat .python-version)
ifeq ($(OS),Windows_NT)
PYTHON ?= py -$(VERSION)
BIN := .venv/Scripts
else
PYTHON ?= python$(VERSION)
BIN := .venv/bin
endif
# The demo needs only the product. The rest also needs the tools and the `train` extra.
PRODUCT := .venv/product-installed
INSTALLED := .venv/installed
# Compiling every installed module takes longer than the rest of the install, and few are used.
# So Python compiles each at its first import, and must be allowed to keep the result.
INSTALL := $(BIN)/pip install --quiet --no-compile --editable
unexport PYTHONDONTWRITEBYTECODE
# Formats and lints the JavaScript and the CSS. It needs Node.js 26.
BIOME := npx --yes @biomejs/biome@2.6.13

.PHONY: demo test test-long test-cluster kernels check format benchmark

demo: $(PRODUCT)
	$(BIN)/streamer demo $(ARGS)

test: kernels
	$(BIN)/pytest -n 4 --dist worksteal $(ARGS)

test-long: kernels
	$(BIN)/pytest -n 2 -m long $(ARGS)

# Once, or each of the tests' processes would compile them.
kernels: $(INSTALLED)
	$(BIN)/python -m tests.kernels

test-cluster: $(INSTALLED)
	$(BIN)/pytest -o addopts="-ra --import-mode=importlib" tests/cluster $(ARGS)

check: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIOME) check --error-on-warnings

format: $(INSTALLED)
	$(BIN)/ruff format .
	$(BIOME) check --write

benchmark: $(INSTALLED)
	$(INSTALL) ".[benchmark]"
	$(BIN)/python -m benchmarks $(ARGS)

.venv/pyvenv.cfg: .python-version
	@$(PYTHON) --version || { echo "Install Python $(VERSION), or give its path as PYTHON=..."; false; }
	$(PYTHON) -m venv --clear .venv

$(PRODUCT): pyproject.toml .venv/pyvenv.cfg
	@echo "Installing into .venv; this takes a minute or two the first time."
	$(INSTALL) .
	touch $@

$(INSTALLED): $(PRODUCT)
	$(INSTALL) ".[dev]"
	touch $@

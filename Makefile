PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint format reference lock

run: .venv/.runtime
	$(BIN)/burnish run
	$(BIN)/burnish export alike --to examples/alike/tuned

test: .venv/.development
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: .venv/.development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

format: .venv/.development
	$(BIN)/ruff check --fix
	$(BIN)/ruff format
	$(BIN)/snakefmt Snakefile rules

reference: .venv/.runtime
	$(BIN)/python -m burnish.config.reference

# Needs uv.
lock:
	uv pip compile -q --python-version 3.11 --no-header --no-annotate pyproject.toml --group build -o requirements.txt
	uv pip compile -q --python-version 3.11 --no-header --no-annotate pyproject.toml --extra dev --extra cluster \
		--constraint requirements.txt -o requirements-dev.txt

# The lists are complete, so pip has nothing to resolve. Compiling on all cores is quicker than pip's way.
INSTALL := $(BIN)/pip install --quiet --no-deps --no-compile
COMPILE := -$(BIN)/python -m compileall -qq -j0 .venv/lib src -x '/tests/'

.venv/.runtime: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) --requirement requirements.txt
	$(INSTALL) --no-build-isolation --editable .
	$(COMPILE)
	touch $@

.venv/.development: .venv/.runtime requirements-dev.txt
	$(INSTALL) --requirement requirements-dev.txt
	$(COMPILE)
	touch $@

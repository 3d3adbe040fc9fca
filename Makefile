# Each target creates .venv and installs the project first, if that is still to do.
PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: run serve test lint

run: .venv/installed
	@$(BIN)/recsys run < RunNetflix.in

serve: .venv/installed-serve
	@$(BIN)/recsys serve

test: .venv/installed-dev
	$(BIN)/python -m pytest -n 2

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

.venv/created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "recsys needs Python 3.14 or later: make PYTHON=python3.14")'
	@$(PYTHON) -m venv .venv
	@touch $@

.venv/installed: pyproject.toml .venv/created
	@echo "installing recsys into .venv" >&2
	@$(BIN)/python -m pip install --quiet -e . >&2
	@touch $@

.venv/installed-serve: pyproject.toml .venv/created
	@echo "installing recsys and its server into .venv" >&2
	@$(BIN)/python -m pip install --quiet -e ".[serve]" >&2
	@touch $@ .venv/installed

.venv/installed-dev: pyproject.toml .venv/created
	$(BIN)/python -m pip install --quiet -e ".[dev]"
	@touch $@ .venv/installed .venv/installed-serve

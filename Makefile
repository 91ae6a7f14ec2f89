PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench hot-path lock compiled

# Runs the examples in a home of their own, so that it never touches an existing installation.
run: .venv/installed compiled
	TRADEWIND_HOME=$(CURDIR)/.home TRADEWIND__CORE__DAGS_FOLDER=$(CURDIR)/examples $(BIN)/tradewind standalone

# More processes than cores, since the tests of leases and schedules spend their time waiting.
test: .venv/installed-dev compiled
	$(BIN)/pytest --numprocesses $$(($$(getconf _NPROCESSORS_ONLN) + 2)) --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev compiled
	$(BIN)/python -m benchmarks $(ARGS)

hot-path: .venv/installed-dev compiled
	$(BIN)/python -m benchmarks.hot_path

# Needs uv. The header is left out because it would name the index that was used.
lock:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-header --no-annotate \
		--quiet --output-file requirements.lock

# As pip does for an ordinary install. Under PYTHONDONTWRITEBYTECODE every command would compile the source again.
compiled: | $(BIN)/python
	@$(BIN)/python -m compileall -q src

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Tradewind needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable .
	touch $@

.venv/installed-dev: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@ .venv/installed

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: run test lint lock

run: $(VENV)/installed
	$(BIN)/redraft $(ARGS)

# The real model gets the cores to itself: beside other work it is many times slower.
test: $(VENV)/installed
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal -m "not real_model" $(ARGS)
	$(BIN)/pytest -q -m real_model

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Redraft needs Python 3.11 or newer. Try: make run PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -r requirements.txt
	$(BIN)/pip install --no-deps --editable .
	touch $@

# Needs uv. Pins that still fit are kept; add ARGS=--upgrade to move them.
lock:
	uv pip compile --quiet pyproject.toml --extra search --extra anthropic --extra gemini --extra mcp --extra cluster --extra dev --universal \
		--python-version 3.11 --no-annotate --custom-compile-command "make lock" \
		--output-file requirements.txt $(ARGS)

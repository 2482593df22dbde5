PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# The lists are complete, so nothing is resolved. Python compiles what it uses, when it first does.
INSTALL := $(BIN)/pip install --no-deps --no-compile
LOCK := uv pip compile --quiet pyproject.toml --extra search --extra anthropic --extra gemini \
	--universal --python-version 3.11 --no-annotate --custom-compile-command "make lock"

# Or every process would compile the libraries again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint lock

run: $(VENV)/installed
	$(BIN)/redraft $(ARGS)

# The real model gets the cores to itself: beside other work it is many times slower.
test: $(VENV)/installed-for-tests
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal -m "not real_model" $(ARGS)
	$(BIN)/pytest -q -m real_model

lint: $(VENV)/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Redraft needs Python 3.11 or newer. Try: make run PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(INSTALL) -r requirements.txt
	$(INSTALL) --editable .
	touch $@

$(VENV)/installed-for-tests: $(VENV)/installed tests/requirements.txt
	$(INSTALL) -r tests/requirements.txt
	touch $@

# Needs uv. Pins that still fit are kept; add ARGS=--upgrade to move them.
lock:
	$(LOCK) --extra mcp --extra cluster --extra dev --output-file tests/requirements.txt $(ARGS)
	$(LOCK) --constraints tests/requirements.txt --output-file requirements.txt

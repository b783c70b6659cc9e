PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
PINS := pyproject.toml constraints.txt

.PHONY: demo install test schemas screenshot pins

demo: .venv/.light
	$(BIN)/postsieve demo

install: .venv/.everything

test: .venv/.everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 3 --dist loadfile

schemas: .venv/.light
	$(BIN)/python -m tests.schemas

# Take docs/live-page.png again. Needs Chromium.
screenshot: .venv/.everything
	$(BIN)/python -m tests.web.screenshot

# Pin the newest versions that pyproject.toml allows. Needs uv.
pins:
	uv pip compile --quiet --upgrade --universal --python-version 3.11 --all-extras --no-header \
		--no-annotate --output-file constraints.txt pyproject.toml

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.light: $(PINS) | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/.everything: $(PINS) | $(BIN)/python
	$(INSTALL) --editable '.[test]'
	$(INSTALL) --no-deps laserembeddings==1.1.2
	touch $@ .venv/.light

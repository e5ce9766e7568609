PYTHON ?= python3
BIN := .venv/bin
EXAMPLE := examples/conversation

.PHONY: demo test lint man
demo: .venv/installed
	$(BIN)/bss separate $(EXAMPLE)/mix.flac --turns --report
	$(BIN)/bss eval -r $(EXAMPLE) -e separated/mix --mix $(EXAMPLE)/mix.flac

test: .venv/installed-test
	$(BIN)/pytest -q

lint: .venv/installed-test .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

man: .venv/installed
	$(BIN)/python man/generate.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

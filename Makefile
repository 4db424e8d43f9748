PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs site manual

demo: .venv/product
	$(BIN)/pixelproof demo

test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=2 --dist=loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python tests/command_reference.py > docs/commands.md

site: .venv/installed
	$(BIN)/zensical build --clean --strict

manual: .venv/installed
	$(BIN)/zensical serve --open

# The product alone, which is all that a user needs.
.venv/product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --no-compile --editable .
	touch $@

# The product, with the extras that the tests and the linters need.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --no-compile --editable ".[cluster,dev]"
	touch $@ .venv/product

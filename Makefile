PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test lint format

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

# The example is copied out, so that it is a repository of its own. One assertion fails on purpose: exit 1.
demo: $(READY)
	@work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && cp -R fixtures/demo "$$work/bookshop" && \
	{ $(BIN)/context-test --isolated "$$work/bookshop"; test $$? -eq 1; }

test: $(READY)
	$(BIN)/pytest --numprocesses auto --quiet $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

format: $(READY)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
WHEELS := .venv/wheels
AGENTS := .tools/agents/node_modules
# Pi needs Node 22.19. Where the system's is older, the agents get one of their own.
NODE_IS_NEW_ENOUGH := const [major, minor] = process.versions.node.split("."); process.exit(major * 100 + +minor < 2219 ? 1 : 0)
WORKFLOWS := $(filter-out %/policy.yml,$(wildcard .github/workflows/*.yml docs/examples/*.yml))

.PHONY: floors agents record demo test platforms bench lint format

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

# The tests of the hook and the action install the package offline, from these.
$(WHEELS): $(READY)
	$(BIN)/python -m pip wheel --quiet --disable-pip-version-check --wheel-dir $@ . hatchling
	rm $@/ctxtest-*.whl

# The real agents, for `make record` and the slow tests. They are only ever run in a sandbox with no network.
agents: $(AGENTS)
$(AGENTS): fixtures/agents/package.json
	mkdir -p $(@D) && cp $< $(@D)
	cd $(@D) && npm install --silent --ignore-scripts --no-audit --no-fund --no-package-lock
	node -e '$(NODE_IS_NEW_ENOUGH)' || test -x $(@D)/node/bin/node || \
	  micromamba create --quiet --yes --prefix "$(abspath $(@D))/node" --channel conda-forge 'nodejs>=22.19,<23'
	touch $@

# The example is copied out, so that it is a repository of its own. One assertion fails on purpose (exit 1), until fix.
demo: $(READY)
	@work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && cp -R fixtures/demo "$$work/bookshop" && \
	{ $(BIN)/context-test --isolated "$$work/bookshop"; test $$? -eq 1; } && \
	echo && $(BIN)/context-test fix --home "$$work" "$$work/bookshop"

# SLOW=1 adds the tests that take seconds each, or that need the real agents or a browser.
test: $(READY) $(if $(SLOW),$(WHEELS))
	$(BIN)/pytest --numprocesses auto --quiet $(if $(SLOW),--slow) $(ARGS)

# The quick tests again, with the lowest release of each dependency that pyproject.toml allows.
floors:
	$(PYTHON) -m venv --clear .tools/floors
	sed -n '/^dependencies/,/^]/s/^  "\(.*\)>=\(.*\)",$$/\1==\2/p' pyproject.toml > .tools/floors/lowest.txt
	.tools/floors/bin/python -m pip install --quiet --disable-pip-version-check --constraint .tools/floors/lowest.txt --editable '.[test]'
	.tools/floors/bin/pytest --numprocesses auto --quiet $(ARGS)

# The command on Windows' own Python under Wine, and on a mounted disk that ignores case. What cannot run here is skipped.
platforms: $(READY)
	$(BIN)/pytest --quiet tests/platforms/real_folded_disk.py tests/platforms/real_wine.py $(ARGS)

# Records every case again and lists those that changed. AGENTS_DIR names other releases than the pinned ones.
record: $(READY) $(if $(AGENTS_DIR),,$(AGENTS))
	AGENTS_DIR=$(or $(AGENTS_DIR),$(dir $(AGENTS))) $(BIN)/python -m fixtures.recorder.observe $(or $(ARGS),--write fixtures/conformance/*.yml fixtures/moments*.yml)

# Measures an ordinary install, in an environment without the development tools.
bench: $(READY)
	$(PYTHON) -m venv .tools/bench
	.tools/bench/bin/python -m pip install --quiet --disable-pip-version-check . agnix
	$(BIN)/python -m benchmarks .tools/bench/bin $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/zizmor --offline --quiet --strict-collection action.yml $(WORKFLOWS)
	$(BIN)/context-test --isolated

format: $(READY)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# make book PROFILE=fast ARGS="dnt_table3 -p dataset fgnet"
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
VENV ?= .venv
PROFILE ?= demo
BIN := $(VENV)/bin
COMMA := ,

.PHONY: book test test-book readme bench lock

book: $(VENV)/.installed
	$(BIN)/dnt book --profile $(PROFILE) $(ARGS)

test: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest -m "not book" $(ARGS)

# Reads the rendered book in Chromium, which must be on the PATH.
test-book: $(VENV)/.installed-test
	$(BIN)/pytest -m book

# Regenerates the README's table of findings from the records.
readme: $(VENV)/.installed
	$(BIN)/python -m dnt_core.report.readme

bench: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

lock: $(VENV)/.installed
	$(BIN)/python -m pip freeze --exclude-editable | grep -viE '^(nvidia|cuda|triton)' > versions.lock

# An environment from a Python older than .python-version cannot install the project.
IS_CURRENT := import sys; sys.exit(sys.version_info < ($(subst .,$(COMMA),$(shell cat .python-version))))
ifneq ($(shell $(BIN)/python -c '$(IS_CURRENT)' 2> /dev/null && echo yes),yes)
.PHONY: $(VENV)/pyvenv.cfg
endif
$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(if $(wildcard $@),--clear) $(VENV)

$(VENV)/.installed: pyproject.toml $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@ $(VENV)/.installed

# Every target sets up .venv by itself. For example: make reproduce REPETITIONS=1 JOBS=8

PYTHON ?= python3
RESULTS ?= results

BIN := .venv/bin
HALTING := $(BIN)/halting
export PATH := $(CURDIR)/$(BIN):$(PATH)
EDITABLE := .venv/build
# `$(ELSEWHERE)=FOLDER COMMAND` imports halting from that folder, not from the editable install.
ELSEWHERE := MESONPY_EDITABLE_SKIP="$(CURDIR)/$(EDITABLE)" PYTHONSAFEPATH=1 PYTHONPATH
PAPER := mutag enzymes dd enzymes-added-edges enzymes-replaced-edges enzymes-lambda-c \
	nci1 nci109 nci1-added-edges nci109-added-edges nci1-lambda-c

# Not a flag, because make prints its commands and the address may hold a password.
ifdef MIRROR
export HALTING_MIRROR := $(value MIRROR)
endif
WORKERS := $(if $(JOBS),--jobs $(JOBS)) $(if $(SCHEDULER),--scheduler "$(SCHEDULER)")
COMPILED_TESTS := tests/analysis tests/graphs tests/kernels tests/laplacian tests/svm \
	tests/models/test_explanation.py
INSTALLED := .venv/installed$(if $(SCHEDULER),-dask)
RUN_PAPER := $(HALTING) run $(PAPER:%=--config %.yaml) --results-dir "$(RESULTS)" \
	$(WORKERS) $(if $(REPETITIONS),--repetitions $(REPETITIONS))

.PHONY: demo test bounds others lint lowest install quick cost reproduce

demo: $(INSTALLED)
	$(HALTING) run --config synthetic.yaml --results-dir build/demo $(WORKERS)
	$(HALTING) plot --results-dir build/demo

test: .venv/installed-dev
	$(BIN)/pytest -q $(TESTS)

# Compiled code does not check its indices, so a wrong one could give a wrong number in silence.
# This build does. It runs as the portable one, which `make test` skips on a processor with AVX2.
bounds: .venv/installed-dev
	$(BUILD) --target build/checked -Cbuild-dir=build/checked-objects -Csetup-args=-Dchecked=true .
	$(ELSEWHERE)="$(CURDIR)/build/checked" HALTING_PORTABLE=1 $(BIN)/pytest -q -p no:cacheprovider \
		$(or $(TESTS),$(COMPILED_TESTS))

# The tests that `bounds` leaves out.
others: .venv/installed-dev
	$(BIN)/pytest -q $(COMPILED_TESTS:%=--ignore=%)

# Every direct dependency at its lower bound, in an environment of its own. A later pyparsing
# makes that Matplotlib warn, which fails the tests that allow no warning.
lowest: .venv/installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/lowest
	$(BIN)/uv pip install --quiet --python build/lowest --resolution lowest-direct \
		--requirement pyproject.toml --all-extras --editable . 'pyparsing>=3.1,<3.3'
	NUMBA_CACHE_DIR=build/lowest-compiled build/lowest/bin/pytest -q $(TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/cython-lint halting
	$(ELSEWHERE)=. $(BIN)/lint-imports --no-cache

install: $(INSTALLED)

# Uses build/quick, not the committed records. A difference from them is shown, not fatal.
quick: $(INSTALLED)
	$(HALTING) run --config mutag.yaml --config enzymes.yaml --repetitions 1 \
		--results-dir build/quick $(WORKERS)
	$(HALTING) plot --results-dir build/quick
	-$(HALTING) compare results build/quick

cost: $(INSTALLED)
	$(HALTING) download
	@$(RUN_PAPER) --dry-run

# Resumes from the records in RESULTS. To recompute from nothing, name a new folder.
reproduce: cost
	@echo "Resuming from any records in $(RESULTS). To recompute from nothing, give a new RESULTS=FOLDER."
	@$(RUN_PAPER)
	$(HALTING) laplacian figures --results-dir "$(RESULTS)"
	$(HALTING) plot --results-dir "$(RESULTS)"

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"halting needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

PIP := $(BIN)/pip install --quiet --disable-pip-version-check --no-compile
BUILD := $(PIP) --no-build-isolation --no-deps --upgrade

# An editable install compiles again whatever has changed, on import, so it keeps its build tools.
.venv/tools: pyproject.toml | $(BIN)/pip
	$(PIP) ninja $$($(BIN)/python -c 'import tomllib; \
		print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"])')
	@touch $@

.venv/installed: .venv/tools
	$(PIP) --no-build-isolation --editable . -Cbuild-dir=$(EDITABLE)
	@touch $@

.venv/installed-%: .venv/tools
	$(PIP) --no-build-isolation --editable '.[$*]' -Cbuild-dir=$(EDITABLE)
	@touch $@ .venv/installed

# Every target sets up .venv by itself. For example: make reproduce REPETITIONS=1 JOBS=8

PYTHON ?= python3
RESULTS ?= results

BIN := .venv/bin
HALTING := $(BIN)/halting
export PATH := $(CURDIR)/$(BIN):$(PATH)
EDITABLE := .venv/build
# The main table's configs come first, since the others reuse their records.
MAIN := mutag enzymes dd nci1 nci109
PAPER := $(MAIN) $(filter-out $(MAIN) synthetic,$(sort $(basename $(notdir $(wildcard configs/*.yaml)))))

# Not a flag, because make prints its commands and the address may hold a password.
ifdef MIRROR
export HALTING_MIRROR := $(value MIRROR)
endif
WORKERS := $(if $(JOBS),--jobs $(JOBS)) $(if $(SCHEDULER),--scheduler "$(SCHEDULER)")
COMPILED_TESTS := tests/analysis tests/kernels tests/laplacian tests/svm \
	tests/models/test_explanation.py tests/models/test_domain.py
# One process for each core. The idle threads of one's BLAS would spin on another's core.
PYTEST := OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses=auto --dist=worksteal
TEST_COMPILED := $(PYTEST) $(or $(TESTS),$(COMPILED_TESTS))
INSTALLED := .venv/installed$(if $(SCHEDULER),-dask)
RUN_PAPER := $(HALTING) run $(PAPER:%=--config %.yaml) --results-dir "$(RESULTS)" \
	$(WORKERS) $(if $(REPETITIONS),--repetitions $(REPETITIONS))

.PHONY: demo test bounds sanitize lint lowest install quick cost reproduce

demo: $(INSTALLED)
	$(HALTING) run --config synthetic.yaml --results-dir build/demo $(WORKERS)
	$(HALTING) plot --results-dir build/demo

test: .venv/installed-dev
	$(PYTEST) $(TESTS)

# Compiled code does not check its indices, so a wrong one could give a wrong number in silence.
# This build does. Its portable form is tested here, and that for AVX2 by `make test`.
bounds: .venv/installed-dev
	$(call apart,checked,-Dchecked=true)
	$(call from,build/checked) HALTING_PORTABLE=1 $(TEST_COMPILED)

# Python itself is built without the sanitizers, so their library has to be loaded first.
sanitize: .venv/installed-dev
	CFLAGS='-g -fno-sanitize-recover=all' $(call apart,sanitized,-Db_sanitize=address$(COMMA)undefined)
	$(call from,build/sanitized) ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
		LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
		$(TEST_COMPILED) --capture=sys

# Every direct dependency at its lower bound, in an environment of its own. A later pyparsing
# makes that Matplotlib warn, which fails the tests that allow no warning.
lowest: .venv/installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/lowest
	$(BIN)/uv pip install --quiet --python build/lowest --resolution lowest-direct --reinstall \
		--requirement pyproject.toml --all-extras . 'pyparsing>=3.1,<3.3'
	PYTHONSAFEPATH=1 build/lowest/bin/pytest -q $(or $(TESTS),tests)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/cython-lint halting
	$(call from,.) $(BIN)/lint-imports --no-cache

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
reproduce: $(INSTALLED)
	@echo "Resuming from any records in $(RESULTS). To recompute from nothing, give a new RESULTS=FOLDER."
	@$(RUN_PAPER)
	$(HALTING) laplacian figures --results-dir "$(RESULTS)"
	$(HALTING) plot --results-dir "$(RESULTS)"

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"halting needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

PIP := $(BIN)/pip install --quiet --disable-pip-version-check --no-compile
COMMA := ,
# Builds the package into build/$1, with Meson's option $2.
apart = $(PIP) --no-build-isolation --no-deps --upgrade --target build/$1 . \
	--config-settings=build-dir=build/$1-objects --config-settings=setup-args=$2
# Makes a command import halting from the folder $1, and not from the editable install.
from = MESONPY_EDITABLE_SKIP="$(CURDIR)/$(EDITABLE)" PYTHONSAFEPATH=1 PYTHONPATH="$(CURDIR)/$1"

# An editable install compiles again whatever has changed, on import, so it keeps its build tools.
# The dependencies come first: LIBSVM is built from source, with tools of its own.
.venv/tools: pyproject.toml | $(BIN)/pip
	$(PIP) ninja $$($(BIN)/python -c 'import tomllib; toml = tomllib.load(open("pyproject.toml", "rb")); \
		print(*toml["build-system"]["requires"], *toml["project"]["dependencies"])')
	@touch $@

.venv/installed: .venv/tools
	$(PIP) --no-build-isolation --editable . --config-settings=build-dir=$(EDITABLE)
	@touch $@

.venv/installed-%: .venv/tools
	$(PIP) --no-build-isolation --editable '.[$*]' --config-settings=build-dir=$(EDITABLE)
	@touch $@ .venv/installed

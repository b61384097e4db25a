# Each target sets up what it needs in .venv. To use an environment of your own as it is, name it:
#   make test VENV=path/to/venv
PYTHON ?= python3
PACKAGES := common spec datasets train features quantize hdl fpga sim flow
TOOLS := yosys nextpnr-ice40 icepack iceunpack nextpnr-ecp5 ecppack nextpnr-himbaechel-gowin

VENV := .venv
BIN := $(VENV)/bin
# The stamp that says an extra is installed; none for a named environment.
installed = $(if $(filter file,$(origin VENV)),$(VENV)/installed-$(1))

.PHONY: run test acceptance tools lint typecheck bench bench-docs clean

run: $(call installed,base)
	"$(BIN)/gatemint" run $(ARGS)

test: tools
	"$(BIN)/python" -m pytest -n 2 $(ARGS)

acceptance: tools
	"$(BIN)/python" -m pytest -m acceptance $(ARGS)

# A YoWASP tool compiles itself on first use, and two test workers doing that at once would clash.
tools: $(call installed,test)
	@echo "Preparing the FPGA tools (a few minutes, the first time)"
	@echo $(TOOLS) | xargs -n 1 -P 2 sh -c '"$$0/yowasp-$$1" -h >/dev/null 2>&1 || true' "$(BIN)"

# Neither import-linter nor mypy can see the editable mapping of folders into `gatemint`: links stand in for it.
LINKS := $(PACKAGES:%=build/typing/gatemint/%)

lint: $(call installed,test) | $(LINKS)
	"$(BIN)/ruff" format --check .
	"$(BIN)/ruff" check .
	PYTHONPATH=build/typing "$(BIN)/lint-imports" --no-cache --no-logo

typecheck: $(call installed,test) | $(LINKS)
	"$(BIN)/mypy"

# This measures only what is not stored yet in .bench. For example:
#   make bench BENCHMARKS="size tables/phoneme-*" SEEDS="0 1"
#   make bench ARGS=--list        (or --force, or --help)
bench: $(call installed,bench)
	"$(BIN)/python" bench/run.py $(BENCHMARKS:%='%') $(if $(SEEDS),--seeds $(SEEDS)) $(ARGS)

# This rewrites the tables and the plots of docs/performance.md from the stored figures.
bench-docs: $(call installed,base)
	"$(BIN)/python" bench/run.py --docs $(ARGS)

# The benchmarks' figures in .bench took hours, so they stay.
clean:
	rm -rf .venv build dist *.egg-info .mypy_cache .pytest_cache .ruff_cache .hypothesis

build/typing/gatemint/%:
	mkdir -p $(@D)
	ln -sfn ../../../$* $@

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "gatemint needs Python 3.11 or newer: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed-base: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/installed-%: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@

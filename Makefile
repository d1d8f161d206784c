PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
SERVERS := .venv/servers
DATA ?= $(or $(AUDIT_TEST_DATA),../shared/data)
SUITE ?= probes

.PHONY: install bench demo scoreboard test test-cluster lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/python jobs/full_audit.py --out runs/demo

test: $(INSTALLED)
	$(BIN)/pytest

test-cluster: $(INSTALLED) $(SERVERS)/bin/weed
	PATH="$(CURDIR)/$(BIN):$$PATH:$(CURDIR)/$(SERVERS)/bin" tests/cluster/run

$(SERVERS)/bin/weed: | $(INSTALLED)
	micromamba create -y -q -p $(CURDIR)/$(SERVERS) -c conda-forge \
		seaweedfs kubernetes-server kubernetes-client etcd

scoreboard: $(INSTALLED)
	$(BIN)/python -m benchmarks.scoreboard $(DATA) runs/scoreboard --suite $(SUITE) $(CASES)

bench: .venv/peers
	$(BIN)/python -m compileall -q audit
	$(BIN)/python -m benchmarks.speed runs/bench $(PARTS)

.venv/peers: $(INSTALLED)
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev,benchmarks]'
	touch $@

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

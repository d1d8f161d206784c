PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
SERVERS := .venv/servers
DATA ?= $(or $(AUDIT_TEST_DATA),../shared/data)
SUITE ?= probes
# One thread, as Ray's workers have, so that both executors give the same figures.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest

.PHONY: install bench demo scoreboard test test-ray test-slow test-cluster lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/python jobs/full_audit.py --out runs/demo

test: $(INSTALLED)
	$(PYTEST) -n 2 -m "not slow" tests/audits tests/calibration tests/unit

test-ray: $(INSTALLED)
	$(PYTEST) tests/on_ray

test-slow: $(INSTALLED)
	$(PYTEST) -n 2 -m slow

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

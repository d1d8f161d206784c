PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
FLOORS := .venv/floors
SERVERS := .venv/servers
DATA ?= $(or $(AUDIT_TEST_DATA),../shared/data)
SUITE ?= small
# One thread, as Ray's workers have, so that both executors give the same figures.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest
# Without cached bytecode, each of the tests' hundreds of workers would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install bench bench-gpu demo scoreboard test test-ray test-slow test-cluster test-floors lint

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

# The oldest releases that pyproject.toml allows, in an environment of their own.
# The fake GPU of the tests needs a later torch.
test-floors: $(FLOORS)/installed
	OMP_NUM_THREADS=1 $(FLOORS)/bin/pytest -n 2 -m "not slow" tests/audits tests/unit \
		--ignore tests/unit/learning/test_fake_gpu.py
	OMP_NUM_THREADS=1 $(FLOORS)/bin/pytest tests/on_ray

$(FLOORS)/installed: pyproject.toml
	$(PYTHON) -m venv $(FLOORS)
	sed -nE 's/^    "([a-z0-9-]+)(\[.*\])?>=([0-9.]+).*/\1==\3/p' pyproject.toml > $(FLOORS)/floors.txt
	$(FLOORS)/bin/pip install --constraint $(FLOORS)/floors.txt --editable '.[dev]'
	touch $@

scoreboard: $(INSTALLED)
	$(BIN)/python -m benchmarks.scoreboard $(DATA) runs/scoreboard --suite $(SUITE) $(CASES)

bench: .venv/peers
	$(BIN)/python -m compileall -q audit
	$(BIN)/python -m benchmarks.speed runs/bench $(PARTS)

bench-gpu: $(INSTALLED)
	$(BIN)/python -m benchmarks.speed runs/bench $(or $(PARTS),training encoding attribution statuses)

.venv/peers: $(INSTALLED)
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev,benchmarks]'
	touch $@

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

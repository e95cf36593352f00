# The tests need ONNX Runtime, which has no build for Python 3.15 yet.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin
# Containers often set this, and then each process that a test starts would compile its imports anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test conformance bench bench-page bench-calls bench-class gpu

run: .venv/has-app
	$(BIN)/poolviz app

test: .venv/has-test $(if $(shell command -v npm),.venv/node_modules/axe-core)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2 --dist worksteal

conformance: .venv/has-test $(addsuffix /ready,$(addprefix .venv-peers/,main tensorflow opencv5 more paddle))
	$(BIN)/python -m conformance $(ARGS)

bench: .venv-peers/main/has-poolviz
	.venv-peers/main/bin/python -m benchmarks.engine $(ARGS)

# In an environment that already has NumPy, Numba, CuPy, ml_dtypes, pytest, pytest-xdist, PyTorch and torchvision.
gpu:
	POOLVIZ_GPU=1 $(PYTHON) -m pytest -n auto --dist worksteal tests/engines/cuda/test_engine.py
	$(PYTHON) -m benchmarks.gpu $(ARGS)

bench-calls: .venv/has-test
	$(BIN)/python -m benchmarks.calls

bench-class: .venv/has-test
	$(BIN)/python -m benchmarks.classroom $(ARGS)

bench-page: .venv/has-test
	$(BIN)/python -m benchmarks.page $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/node_modules/axe-core: | $(BIN)/python
	npm install --prefix .venv --no-save --no-audit --no-fund --ignore-scripts axe-core@4.14

.venv/has-app: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -r requirements.txt
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --no-compile -e '.[$*]'
	touch $@

# The real frameworks, apart where they cannot share an environment, and with no usage reporter.
.venv-peers/%/ready: conformance/environments/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -r $<
	$(@D)/bin/pip uninstall -y openvino-telemetry
	touch $@

# Paddle has no build for Python 3.14.
.venv-peers/paddle/ready: PYTHON = PYENV_VERSION=3.13 python3.13

.venv-peers/main/has-poolviz: pyproject.toml .venv-peers/main/ready
	$(@D)/bin/pip install -e .
	touch $@

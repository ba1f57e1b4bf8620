PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint wheel model-sums aarch64 board

demo: .venv/ready
	$(BIN)/palmgate demo

test: .venv/ready
	$(BIN)/pytest --numprocesses 2

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: .venv/ready
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .

model-sums:
	cd models && sha256sum *.onnx > SHA256SUMS

aarch64: wheel
	tests/aarch64/run.sh "$$(ls -t dist/*.whl | head -1)" build/aarch64 $(SETS)

board: board-install board-upgrade board-power_cuts board-hub board-camera board-lock board-units

board-%: .venv/ready
	$(BIN)/pytest --timeout 0 --verbose --tb short tests/board/test_$*.py

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

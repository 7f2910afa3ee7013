PYTHON ?= python3
PYTHON_3_12 ?= python3.12
BIN := .venv/bin
# A folder with coverage/, tables/, lab/ and games.npz adds public data to `make bench`.
DATA ?=

.PHONY: setup reproduce book test test-lowest lab sync bench chromium
setup: .venv/ready

.venv/ready: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c requirements.lock -e ".[test,dask,lab]"
	touch $@

reproduce: setup
	$(BIN)/edsf reproduce --profile quick

book: setup
	$(BIN)/edsf book

lab: setup
	$(BIN)/jupyter lab notebooks

sync: setup
	$(BIN)/edsf sync

# Only root can install it. Without it the browser tests are skipped, and say so.
chromium:
	@command -v chromium >/dev/null || [ "$$(id -u)" != 0 ] || ! command -v apt-get >/dev/null \
		|| (apt-get update -qq && apt-get install -y -qq chromium)

test: setup chromium
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2 --dist loadfile -ra

# The oldest versions that pyproject.toml allows, which pip cannot resolve.
test-lowest: chromium
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/pip install --quiet uv
	.venv-lowest/bin/uv pip install --quiet --python .venv-lowest --resolution lowest-direct -e ".[test,dask,lab]"
	.venv-lowest/bin/pytest -n 2 --dist loadfile -ra

# submodlib-py has no build for a later Python.
.venv-submodlib/ready:
	$(PYTHON_3_12) -m venv .venv-submodlib
	.venv-submodlib/bin/pip install --quiet submodlib-py
	touch $@

bench: setup .venv-submodlib/ready
	$(BIN)/pip install --quiet -c requirements.lock -e ".[bench]"
	$(BIN)/python benchmarks/recipe.py
	$(BIN)/python benchmarks/large_fit.py
	$(BIN)/python benchmarks/solvers.py $(if $(DATA),$(DATA)/coverage)
	$(BIN)/python benchmarks/functions.py
	$(BIN)/python benchmarks/interfaces.py
	$(if $(DATA),$(BIN)/python benchmarks/accuracy.py $(DATA))
	$(if $(DATA),$(BIN)/python benchmarks/search.py $(DATA))

PYTHON ?= python3
BIN := .venv/bin
# A folder with coverage/ and tables/ adds public data to `make bench`.
DATA ?=

.PHONY: setup reproduce book test lab bench chromium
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

# Only root can install it. Without it the browser tests are skipped, and say so.
chromium:
	@command -v chromium >/dev/null || [ "$$(id -u)" != 0 ] || ! command -v apt-get >/dev/null \
		|| (apt-get update -qq && apt-get install -y -qq chromium)

test: setup chromium
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2 --dist loadfile -ra

bench: setup
	$(BIN)/pip install --quiet -c requirements.lock -e ".[bench]"
	$(BIN)/python benchmarks/recipe.py
	$(BIN)/python benchmarks/large_fit.py
	$(BIN)/python benchmarks/solvers.py $(if $(DATA),$(DATA)/coverage)
	$(BIN)/python benchmarks/autoencoder.py
	$(BIN)/python benchmarks/interfaces.py
	$(if $(DATA),$(BIN)/python benchmarks/tables.py $(DATA)/tables)

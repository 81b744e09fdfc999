PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test lint

demo: $(READY)
	mkdir -p build
	$(BIN)/python examples/rand_health.py build/rand_health.csv
	$(BIN)/infoflow mi build/rand_health.csv --x chronic_diseases --y doctor_visits \
		--given 'log_*,individual_deductible,physical_limitation' \
		--estimator classifier --seed 0 --progress

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

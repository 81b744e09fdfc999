PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo docs test lint

TABLE := build/rand_health.csv
QUESTION := --x chronic_diseases --y doctor_visits \
	--given log_coinsurance,individual_deductible,physical_limitation
QUIET := --seed 0 --no-progress

demo: $(READY)
	@mkdir -p build
	@$(BIN)/python examples/rand_health.py $(TABLE)
	@printf '\nWhich columns tell about visits to a doctor?\n'
	@$(BIN)/infoflow rank $(TABLE) --target doctor_visits $(QUIET) --save build/ranking.json
	@printf '\nHow much does chronic disease tell, once insurance and disability are known?\n'
	@$(BIN)/infoflow mi $(TABLE) $(QUESTION) $(QUIET) --save build/default.json
	@printf "\nThe same by the paper's classifier:\n"
	@$(BIN)/infoflow mi $(TABLE) $(QUESTION) $(QUIET) --estimator classifier --save build/classifier.json
	@$(BIN)/infoflow report build/ranking.json build/default.json build/classifier.json \
		--output build/report.html
	@printf '\nOpen build/report.html in a browser.\n'

docs: $(READY)
	$(BIN)/sphinx-build --quiet --fail-on-warning --keep-going docs build/docs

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

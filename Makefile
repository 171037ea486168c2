PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: install demo test format

install: .venv/installed

.venv/installed: setup.cfg constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --no-compile --constraint constraints.txt --editable ".[entities,export,serve,dev]"
	@# On every core, where pip would take one. A file that does not compile is skipped, as pip skips it.
	$(BIN)/python -m compileall -qq -j 0 -x '/tests/' .venv/lib || true
	touch $@

demo: install
	$(BIN)/intent-model train recipes/sample/minilm.yaml --overwrite_output_dir
	$(BIN)/intent-model predict runs/sample --top_k 1 \
		"book me a flight from boston to denver on friday" "can i bring my guitar" "my boiler is leaking"
	$(BIN)/intent-model evaluate runs/sample --data sample --output_dir runs/sample-report

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist loadfile

format: install
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# Every target sets up what it needs in .venv. `make PYTHON=python3.13 test` picks the interpreter.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test firefox lint docs floors floors-all

install: .venv/installed-all

demo: install
	$(BIN)/findspot demo

# A file's tests share costly fixtures, so each file stays on one worker.
test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

# The page's tests in the installed Firefox. ARGS="-m firefox" picks those that CI runs.
firefox: .venv/installed-dev
	FINDSPOT_BROWSER=firefox $(BIN)/pytest tests/web/test_page*.py $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs:
	$(PYTHON) docs/api.py

# The oldest releases that pyproject.toml allows, which have wheels for Python 3.10 and 3.11.
floors: .venv-floors-mavlink,tiff,raw/installed
	$(<D)/bin/pytest tests/media tests/telemetry tests/test_files.py tests/test_errors.py tests/test_runtime.py \
		tests/test_package.py::test_bundled_models_run_on_the_base_install

# The same for every extra and every test. Its torch is a download of several gigabytes.
floors-all: .venv-floors-dev/installed
	$(<D)/bin/pytest

.PRECIOUS: .venv-floors-%/installed
.venv-floors-%/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(@D)
	grep -oE '[a-z-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' | sort -u > $(@D)/floors.txt
	$(@D)/bin/pip install --quiet --no-compile --constraint $(@D)/floors.txt --editable '.[$*]' pytest hypothesis onnx tomli
	touch $@

.venv/installed-%: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	if test -d noncommercial; then $(BIN)/pip install --quiet --no-deps --editable noncommercial; fi
	touch $@

PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
# Tests and benchmarks start Motion many times. An installed one does not compile itself at each start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all check bench chaos lock

demo: $(READY)  ## Migrate a sample site and serve the console
	$(BIN)/motion demo $(ARGS)

test: $(READY)  ## The tests that need no server
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

test-all: $(READY)  ## All tests; installs Debian's servers and starts them on loopback
	tests/servers/with-servers $(BIN)/pytest -n auto --dist worksteal -m '' $(ARGS)

check: $(READY)  ## Style, types, import order and missing migrations
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings

bench: $(READY)  ## Time Motion beside rclone
	$(BIN)/python -m tests.benchmarks $(ARGS)

chaos: $(READY)  ## Migrate, sync and undo under faults; installs Debian's PostgreSQL
	tests/servers/install postgresql
	$(BIN)/python -m tests.chaos $(ARGS)

lock:  ## Pin the dependencies again; needs uv
	uv pip compile --quiet --universal --python-version 3.11 --no-header --all-extras \
		--group dev pyproject.toml --output-file requirements.lock

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Motion needs Python 3.11+.")'
	@# Making it again with another Python would leave a mix of the two.
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

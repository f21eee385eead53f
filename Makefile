PYTHON ?= python3
PIP_FLAGS ?=
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test test-fast lint install

demo: $(INSTALLED)
	$(BIN)/lafs demo

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadfile

test-fast: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadfile -m "not server"

# mypy and the import check need the installed shape, so they run on a tree of links.
lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/tree && mkdir -p build/tree
	cp -rs $(CURDIR)/lafs build/tree/
	cp -rs $(addprefix $(CURDIR)/,cli configs flows services tasks) build/tree/lafs/
	cd build/tree && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../mypy lafs
	cd build/tree && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet $(PIP_FLAGS) --constraint constraints.txt --editable ".[dev]"
	touch $@

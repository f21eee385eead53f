PYTHON ?= python3
# uv or pip. By default uv, unless pip has flags, an index or a proxy of its own.
INSTALLER ?=
# For pip: PIP_FLAGS when it installs anything, and TORCH_FLAGS when it installs PyTorch.
PIP_FLAGS ?=
TORCH_FLAGS ?=
export PYTHON INSTALLER PIP_FLAGS TORCH_FLAGS
# The install compiles no module, so Python must be allowed to cache those that it imports.
unexport PYTHONDONTWRITEBYTECODE

BIN := .venv/bin
RUNTIME := .venv/installed-runtime
INSTALLED := .venv/installed
OLDEST ?= .venv-oldest
PYTEST_FLAGS := -n 2 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-fast test-oldest test-spark lint install

demo: $(RUNTIME)
	$(BIN)/lafs demo

test: $(INSTALLED)
	$(BIN)/pytest $(PYTEST_FLAGS)

test-fast: $(INSTALLED)
	$(BIN)/pytest $(PYTEST_FLAGS) -m "not server and not spark"

test-spark: $(INSTALLED)
	@scripts/install.sh .venv constraints.txt ".[dev,spark]"
	$(BIN)/pytest -m spark tests/io/test_spark.py

test-oldest: $(OLDEST)/installed
	$(OLDEST)/bin/pytest $(PYTEST_FLAGS) -m "(not server or oldest) and not spark"

# mypy and the import check need the installed shape, so they run on a tree of links.
lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/tree && mkdir -p build/tree
	cp -rs $(CURDIR)/lafs build/tree/
	cp -rs $(addprefix $(CURDIR)/,cli configs flows services tasks) build/tree/lafs/
	cd build/tree && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../mypy lafs
	cd build/tree && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache

# Where Python is told to cache nothing, each command outside make would compile the libraries anew.
install: $(INSTALLED)
ifdef PYTHONDONTWRITEBYTECODE
	@echo "Compiling the libraries, since PYTHONDONTWRITEBYTECODE is set"
	@$(BIN)/python -m compileall -qq -j 0 -x '/(tests|testing|databricks|mypy|sympy)/' .venv/lib || true
endif

$(RUNTIME): pyproject.toml constraints.txt
	@scripts/install.sh .venv constraints.txt .
	@touch $@

$(INSTALLED): pyproject.toml constraints.txt
	@scripts/install.sh .venv constraints.txt ".[dev]"
	@touch $@ $(RUNTIME)

# Of two lines for one package, awk keeps the first.
$(OLDEST)/installed: constraints-oldest.txt constraints.txt pyproject.toml
	@mkdir -p $(OLDEST)
	@awk -F== '!seen[$$1]++' constraints-oldest.txt constraints.txt > $(OLDEST)/constraints.txt
	@scripts/install.sh $(OLDEST) $(OLDEST)/constraints.txt ".[dev]"
	@touch $@

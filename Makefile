# Each target sets up what it needs, in .venv. Only Python 3.11 or later and make must be there.
ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := $(CURDIR)/.venv/Scripts
else
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
endif
PY := "$(BIN)/python"
new_project = $(PY) -c "import shutil; shutil.rmtree('$(1)', ignore_errors=True)" && $(PY) -m corpuslab init $(1)
unexport PYTHONDONTWRITEBYTECODE  # set in many containers: every kernel would compile its imports again

.PHONY: report test test-package test-types test-notebooks docs lab benchmarks

report: .venv/installed
	$(PY) -m corpuslab run params/demo.yaml
	$(PY) -m corpuslab run params/demo-news.yaml

test: .venv/installed-test
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(MAKE) -j2 test-package test-types test-notebooks docs

test-package: .venv/installed-test
	$(PY) -m pytest -n auto --dist loadfile

test-types: .venv/installed-test
	$(PY) -m mypy

test-notebooks: .venv/installed-test
	$(call new_project,.venv/project)
	$(PY) -m pytest -q --nbval-lax --nbval-current-env .venv/project/notebooks

docs: .venv/installed-test
	$(call new_project,.venv/gallery)
	$(PY) docs/build_site.py .venv/gallery site

lab: .venv/installed
	$(PY) -m jupyterlab --notebook-dir=. notebooks/00-start.ipynb

benchmarks: .venv/installed-benchmarks
	$(PY) benchmarks/run_all.py $(ONLY)

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml .venv/pyvenv.cfg
	$(PY) -m pip install --quiet --prefer-binary --editable .
	$(PY) -c "open('$@', 'w').close()"

# The tests import a small part of what is installed, and Python compiles that part as it goes.
.venv/installed-test: PIP_FLAGS := --no-compile

.venv/installed-%: pyproject.toml .venv/pyvenv.cfg
	$(PY) -m pip install --quiet --prefer-binary $(PIP_FLAGS) --editable ".[$*]"
	$(PY) -c "open('$@', 'w').close()"

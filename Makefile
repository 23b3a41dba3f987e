PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock --editable

DDS_HOME := .venv/cyclonedds
MULTIARCH = $(shell cc -print-multiarch)

.PHONY: reproduce setup setup-robot lab test lock

reproduce: setup
	$(BIN)/reco reproduce

setup: .venv/.base

lab: .venv/.lab
	$(BIN)/jupyter lab notebooks

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile -m "not real_time"
	$(BIN)/pytest -m real_time

# The Go2's own Cyclone DDS has no wheel for this Python, so it is built against the system's library.
setup-robot: .venv/.base
	@dpkg -s cyclonedds-dev cyclonedds-tools >/dev/null 2>&1 || \
		{ echo "First: sudo apt install cyclonedds-dev cyclonedds-tools (version 0.10.2, as in Debian 12)"; exit 1; }
	mkdir -p $(DDS_HOME)
	ln -sfn /usr/include $(DDS_HOME)/include
	ln -sfn /usr/bin $(DDS_HOME)/bin
	ln -sfn /usr/lib/$(MULTIARCH) $(DDS_HOME)/lib
	CYCLONEDDS_HOME="$$PWD/$(DDS_HOME)" CPATH="$$(echo /usr/include/iceoryx/v*):/usr/include/$(MULTIARCH)" \
		$(BIN)/python -m pip install --quiet --no-cache-dir cyclonedds==0.10.2 arx5-interface==0.1.5

lock: .venv/.dev
	$(BIN)/uv pip compile --quiet --universal --all-extras --no-header --no-annotate \
		--python-version 3.11 --output-file requirements.lock pyproject.toml

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11+ is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/.lab: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) ".[lab,robot]"
	@touch $@

.venv/.dev: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) ".[train,bags,onnx,robot,cluster,dev]"
	@touch $@ .venv/.base

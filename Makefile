PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo notebooks test test-quick test-all real-clients lint

setup: .venv/.installed

# uv installs several times as fast as pip, and links from its cache in place of copying.
.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=/path/to/python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	UV_SYSTEM_CERTS=1 $(BIN)/uv pip install --python $(BIN)/python --editable '.[test]'
	touch $@

demo: setup
	$(BIN)/substrate demo

# Left alone, JupyterLab asks outside hosts for news, updates and a list of extensions.
notebooks: setup
	UV_SYSTEM_CERTS=1 $(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[notebooks]'
	$(BIN)/substrate demo --sample
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/jupyter lab notebooks --LabApp.news_url=None \
		--LabApp.extension_manager=readonly --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate

test test-all: setup
	$(BIN)/pytest -n 2 --dist loadfile

test-quick: setup
	$(BIN)/pytest -n 2 --dist loadfile -m 'not slow'

# It needs Node 20 or newer, and puts 1.4 GB of clients in .venv/clients.
real-clients: setup
	$(BIN)/python -m benchmarks.real_clients .venv/clients

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

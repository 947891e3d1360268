# The Python that .python-version names, if it is installed and runs.
WANTED := python$(shell cat .python-version)
PYTHON ?= $(shell $(WANTED) -c '' 2>/dev/null && echo $(WANTED) || echo python3)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo demo-web test test-arm test-vm lint peers

demo: $(VENV)/demo.installed
	$(BIN)/edgeface demo

demo-web: $(VENV)/demo.installed
	$(BIN)/edgeface demo --web

test: $(VENV)/dev.installed
	$(BIN)/pytest --numprocesses=4 --dist=worksteal $(TEST_OPTIONS)

# Both emulate arm64 and fetch Debian's packages: see docs/reference/install.md.
test-arm: $(VENV)/dev.installed
	$(BIN)/pytest --timeout=0 --capture=no tests/emulated/check_arm.py

test-vm: $(VENV)/dev.installed
	$(BIN)/pytest --timeout=0 --capture=no --exitfirst --verbose tests/emulated/check_vm.py

lint: $(VENV)/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# OpenCV's plain build, which release 0.2 installed, shares its files with the contrib build.
$(VENV)/%.installed: pyproject.toml
	$(BIN)/python -c 'import sys; sys.exit(sys.version_info < (3, 13))' 2>/dev/null \
		&& ! $(BIN)/python -m pip show --quiet opencv-python-headless 2>/dev/null \
		|| $(PYTHON) -m venv --clear $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[$*]' $(ALSO_INSTALL)
	touch $@

# The libraries that the benchmarks compare with.
peers: $(VENV)/dev.installed
	$(BIN)/python -m pip install --quiet dlib-bin face-recognition-models

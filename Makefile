PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-long test-quick lint manual manual-output packaging

demo: .venv/installed
	$(BIN)/minrisk demo demo

# Many tests start a process, and each would compile the source where Python may not cache it.
test: .venv/installed-test
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -n auto --dist worksteal -m "not long"

test-long: .venv/installed-test
	$(BIN)/pytest -n auto --dist worksteal -m long

test-quick: .venv/installed-test
	$(BIN)/pytest -n auto --dist worksteal -m "not slow and not long"

# mypy reads the types of the optional packages, which the test extra brings.
lint: .venv/installed-lint .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

manual: .venv/installed-docs
	$(BIN)/mkdocs build --strict

manual-output: .venv/installed-test
	$(BIN)/python tools/manual_examples.py

packaging:
	.ci/packaging $(PYTHONS)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install --quiet -e ".[$*]"
	touch $@

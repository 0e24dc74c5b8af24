# Each target sets up what it needs. Only Python 3.11+, git and make have to be there.
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

# The tests start Python thousands of times.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench stress fuzz docs agents lowest

demo: $(VENV)/.cully
	@$(BIN)/cully demo
	@echo
	@echo "This checkout's command is $(BIN)/cully. To put it on your PATH: pipx install . (or: uv tool install .)"

test: $(VENV)/.tools
	$(BIN)/pytest --numprocesses auto --dist worksteal $(ARGS)

lint: $(VENV)/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.tools
	$(BIN)/python -m bench $(ARGS)

stress: $(VENV)/.tools
	STRESS=full $(BIN)/pytest tests/stress tests/verdict/test_against_an_oracle.py tests/scratch/test_safety.py --timeout 1800 $(ARGS)

fuzz: $(VENV)/.tools
	$(INSTALL) -r fuzz/requirements.txt
	$(BIN)/python -m fuzz $(ARGS)

docs: $(VENV)/.tools
	$(BIN)/python -m scripts.reference
	$(BIN)/python -m scripts.runner_table

# Take an environment down to the lowest versions that pyproject.toml allows: make lowest test VENV=.venv-lowest
lowest: $(VENV)/.tools
	$(BIN)/uv pip compile pyproject.toml --all-extras --resolution lowest-direct --only-binary :all: \
		--python $(BIN)/python --quiet >$(VENV)/lowest.txt
	$(BIN)/uv pip install --python $(BIN)/python --requirement $(VENV)/lowest.txt

# The real agents that the tests drive. This one needs npm. Two versions of one install the same name.
agents:
	cd tests/tools && npm install --no-audit --no-fund
	ln -sf ../@anthropic-ai/claude-code/bin/claude.exe tests/tools/node_modules/.bin/claude
	ln -sf ../@openai/codex/bin/codex.js tests/tools/node_modules/.bin/codex
	ln -sf ../opencode-ai/bin/opencode.exe tests/tools/node_modules/.bin/opencode

# Where Python has no ensurepip, as on a bare Debian, the system's pip fills the environment.
$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Cully needs Python 3.11 or newer; name it with PYTHON=..." >&2; exit 1; }
	@echo "Setting up $(VENV) ..."
	@$(PYTHON) -m venv $(VENV) >/dev/null 2>&1 \
		|| { $(PYTHON) -m venv --without-pip $(VENV) && $(PYTHON) -m pip --python $(BIN)/python install --quiet pip; } \
		|| { echo "This Python cannot make a virtual environment. On Debian: apt install python3-venv" >&2; exit 1; }

$(VENV)/.cully: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable .
	@$(BIN)/python -m compileall -q src
	@touch $@

$(VENV)/.tools: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(INSTALL) --requirement requirements-dev.txt --editable .
	@touch $@ $(VENV)/.cully

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

AGENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 typescript@5.9.3 \
  @github/copilot@1.0.102 opencode-ai@1.19.6 @google/gemini-cli@0.72.0
RUNNERS := .runners-bin
NPM_RUNNERS := node@24.24.1 pnpm@10.34.11 bun@1.5.0 vitest@4.1.12
PYPI_RUNNERS := pytest==9.2.0 uv==0.12.21
CONDA_RUNNERS := go-nocgo=1.26.3 cargo-nextest=0.9.132

.PHONY: demo test lint format docs agents runners model bench

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev,semantic]'
	touch $@

demo: $(VENV)/.installed
	$(BIN)/scaffold demo

test: $(VENV)/.installed
	$(BIN)/pytest -q -n auto

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.installed
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# Regenerates the command reference and the screenshot.
docs: $(VENV)/.installed
	$(BIN)/python -m tests.docs.reference
	$(BIN)/python -m tests.tui.screenshot

# The real agent programs and tsc. The tests that run them are skipped without.
agents:
	npm install --prefix .agents-bin --no-package-lock --no-audit --no-fund $(AGENTS)

# The real test runners. Go and nextest need micromamba; tests skip a runner that is missing.
runners: $(VENV)/.installed
	npm install --prefix $(RUNNERS) --no-package-lock --no-audit --no-fund --save-exact $(NPM_RUNNERS)
	$(PYTHON) -m venv --without-pip $(RUNNERS)/python
	$(BIN)/pip --python $(RUNNERS)/python/bin/python install --quiet --disable-pip-version-check $(PYPI_RUNNERS)
	if command -v micromamba >/dev/null; then \
	  micromamba $(if $(wildcard $(RUNNERS)/conda/conda-meta),install,create) --quiet --yes \
	    --prefix $(abspath $(RUNNERS))/conda -c conda-forge $(CONDA_RUNNERS); \
	fi

# The embedding model of semantic recall. The tests that need it are skipped without.
model: $(VENV)/.installed
	HF_HUB_CACHE=.models $(BIN)/python -c \
	  'from scaffold.memory.recall.embedding_model import download_model; download_model()'

# scaffold beside its peers, then every feature. BENCH="gates mcp" runs only those parts.
bench: $(VENV)/.installed
	@$(BIN)/python -m tests.benchmarks.speed $(BENCH)

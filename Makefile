PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# On Linux, the plain build of torch brings gigabytes of CUDA.
WITHOUT_GPU := $(shell [ "$$(uname)" = Linux ] && ! command -v nvidia-smi >/dev/null && echo yes)
TORCH ?= torch==2.13.0

.PHONY: demo test lint test-oldest

demo: $(VENV)/.installed
	$(BIN)/hiergnn summarize examples/article.txt

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The oldest supported transformers goes in a folder of its own, ahead of the installed one.
test-oldest: $(VENV)/.installed-dev
	$(BIN)/pip install --quiet --upgrade --no-deps --target $(VENV)/oldest \
		transformers==5.17.0 "huggingface-hub<2" "tokenizers<0.24"
	$(BIN)/pip install --quiet httpx
	PYTHONPATH=$(abspath $(VENV))/oldest PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 \
		$(BIN)/pytest -p xdist.plugin -n 2 --dist loadfile tests/models tests/fast tests/summarize

$(VENV)/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else \
	"hf-hiergnn needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	@$(if $(WITHOUT_GPU),$(BIN)/pip install --quiet "$(TORCH)+cpu" 2>/dev/null || \
	echo "pip found no CPU build of torch: taking the plain one with its gigabytes of CUDA." >&2)
	$(BIN)/pip install --quiet "$(TORCH)"
	$(BIN)/pip install --quiet -e ".[documents]"
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet -e ".[dev]"
	touch $@

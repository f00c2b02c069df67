PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# On Linux, the plain build of torch brings gigabytes of CUDA.
WITHOUT_GPU := $(shell [ "$$(uname)" = Linux ] && ! command -v nvidia-smi >/dev/null && echo yes)
TORCH ?= torch==2.13.0$(if $(WITHOUT_GPU),+cpu)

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
		$(BIN)/pytest -p xdist.plugin -n 2 --dist loadfile tests/models tests/inference

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet "$(TORCH)" || { echo "pip found no $(TORCH). Set \
	PIP_EXTRA_INDEX_URL to PyTorch's CPU index, or add TORCH=torch for the CUDA build." >&2; exit 1; }
	$(BIN)/pip install --quiet -e ".[documents]"
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet -e ".[dev]"
	touch $@

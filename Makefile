PYTHON ?= python3
BIN := .venv/bin
# Folder of treebanks and texts, for `make bench`: docs/development.md lists what it holds.
DATA ?= data

.PHONY: demo test bench bench-avx2 docs

demo: .venv/.installed
	$(BIN)/treemelt run openai-community/gpt2 --out runs/gpt2

test: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
# Two processes of one thread each finish sooner than one process of two.
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

bench: .venv/.installed-bench .venv/optimum/bin/optimum-cli
	$(BIN)/python -m benchmarks $(DATA) $(ONLY)

bench-avx2: .venv/.installed-bench .venv/optimum/bin/optimum-cli
	$(CC) -O2 -shared -fPIC -o .venv/avx2.so benchmarks/avx2.c
# Worker processes would otherwise replace the signal handler on which that library depends.
	PYTHONFAULTHANDLER= LD_PRELOAD=$(CURDIR)/.venv/avx2.so $(BIN)/python -m benchmarks $(DATA) $(ONLY)

docs: .venv/.installed
	$(BIN)/python -m docs.catalogue > docs/measures.md
	$(BIN)/python -m docs.transcripts

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# OpenVINO's exporter needs an older transformers than the one that is measured.
.venv/optimum/bin/optimum-cli: | $(BIN)/pip
	$(PYTHON) -m venv .venv/optimum
	.venv/optimum/bin/pip install --quiet 'optimum-intel[openvino]'

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/.installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[$*]'
	touch $@

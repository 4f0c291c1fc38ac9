# The recipes use nothing of a shell, so that they also run on Windows.
WINDOWS = $(filter Windows_NT,$(OS))
PYTHON ?= $(if $(WINDOWS),python,python3)
# The environment to work in, and the one without pins.
VENV ?= .venv
NEWEST = _build/newest
PROGRAMS = $(if $(WINDOWS),Scripts,bin)
BIN = $(VENV)/$(PROGRAMS)

NOTEBOOKS = $(sort $(wildcard notebooks/*.ipynb))
# One worker a core, each on one thread, so that a busy core slows the tests only in proportion. A file
# stays with one worker, which keeps its fixtures and a notebook's kernel.
PYTEST = $(BIN)/pytest -q --numprocesses $(WORKERS) --dist loadfile
WORKERS ?= auto
SLOW = $(patsubst %,notebooks/%.ipynb,audit mnist own_network right_tool truth)

.PHONY: book pdf lab test test-code test-notebooks test-other-processor test-newest
.PHONY: lint references check-book reproduce reproduce-full gpu install clean

book: install  ## Execute the notebooks and render _build/html/index.html
	$(BIN)/companion book

pdf: install  ## The same, and print it to _build/book.pdf
	$(BIN)/companion book --pdf _build/book.pdf

# LAB holds options for JupyterLab, such as --no-browser.
lab: $(VENV)/lab-installed  ## Write the problems to problems/, and open them in JupyterLab
	$(BIN)/companion problems --out problems
	$(BIN)/jupyter-lab problems/problems_1.ipynb $(LAB)

test-code test-notebooks test-other-processor: export OMP_NUM_THREADS = 1
test-code test-notebooks test-other-processor: export OPENBLAS_NUM_THREADS = 1
test-code test-notebooks test-other-processor: export MKL_NUM_THREADS = 1

test: test-code test-notebooks test-other-processor

test-code: install  ## pytest, with the doctests
	$(PYTEST)

test-notebooks: install  ## Every notebook against its reference
	$(PYTEST) --nbval --nbval-current-env $(NOTEBOOKS)

# An x86 processor from before AVX and FMA rounds otherwise than any of today's, Intel or AMD.
test-other-processor: export OPENBLAS_CORETYPE = Nehalem
test-other-processor: export NPY_DISABLE_CPU_FEATURES = X86_V3 X86_V4 AVX512_ICL AVX512_SPR
test-other-processor: export GLIBC_TUNABLES = glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4
test-other-processor: export ATEN_CPU_CAPABILITY = default
test-other-processor: export MKL_CBWR = COMPATIBLE
test-other-processor: export ONEDNN_MAX_CPU_ISA = SSE41
test-other-processor: install  ## The quick notebooks again, with another processor imitated
	$(PYTEST) --nbval --nbval-current-env $(filter-out $(SLOW),$(NOTEBOOKS))

# Other versions may print other digits, so here a notebook need only pass its assertions.
test-newest:  ## The tests with the newest libraries that PYTHON can have, and no pins
	$(PYTHON) -m venv --clear $(NEWEST)
	$(NEWEST)/$(PROGRAMS)/python -m pip install --quiet -e ".[book,test]"
	$(NEWEST)/$(PROGRAMS)/pytest -q
	$(NEWEST)/$(PROGRAMS)/pytest -q --nbval-lax --nbval-current-env $(NOTEBOOKS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

references: install  ## Refresh the nbval references; ONLY=name picks notebooks
	$(BIN)/python -m companion.book.references $(ONLY)

check-book: book  ## The built book in Chromium, and the installed package outside the checkout
	$(PYTEST) -m site tests

reproduce: install  ## The paper's Table 2 by the quick stand-in
	$(BIN)/python -m companion.mnist.reproduce

reproduce-full: install  ## The same with full batches, as in the paper
	$(BIN)/python -m companion.mnist.reproduce --full

gpu: install  ## One piece of the GPU work; repeat until it says that all is done
	$(BIN)/python benchmarks/gpu.py --out runs/gpu

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[book,test]"
	$(BIN)/python -c "import pathlib; pathlib.Path('$@').touch()"

# The problems need neither torch nor the book's tools, so a student does not wait for them.
$(VENV)/lab-installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[lab]"
	$(BIN)/python -c "import pathlib; pathlib.Path('$@').touch()"

clean:
	$(PYTHON) -c "from shutil import rmtree; rmtree('_build', True); rmtree('chapters', True)"

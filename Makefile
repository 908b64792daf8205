# make demo    run the main job, from C and from Python, and check its result
# make test    all tests, the sanitizers and the linters
# make quick   the tests that everyday work needs, in under two minutes
# make matrix  install from a wheel, an sdist and git on each of PYTHONS, and run the main job
# make wheels  build, check and try the source archive and the manylinux wheels; needs micromamba
# make docs    build the manual as a site, in build/site
# make abi     record the C library's interface, after adding to it
# make bench   the benchmarks; they need a GPU, and the peers that they compare with
# make gpu     on a GPU machine with no network: build, test and benchmark with what it has
#
# Each installs what it needs into the checkout. With TOOLS=system, the Python and the tools on the
# PATH are used as they are, and nothing is installed.

PYTHON ?= python3
PYTHONS ?= python3.10 python3.11 python3.12 python3.13
TOOLS ?= venv
JOBS ?= $(shell nproc)
# Each job keeps a context with 32 hardware queues, and too many can keep new processes off the GPU.
TEST_JOBS ?= $(if $(filter 1 2 3 4 5 6 7,$(JOBS)),$(JOBS),8)

ifeq ($(TOOLS),venv)
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export VIRTUAL_ENV := $(CURDIR)/.venv
RUN := $(CURDIR)/.venv/bin/python
NEED_BUILD := .venv/.build
NEED_TEST := .venv/.test
else
RUN := $(shell command -v $(PYTHON))
endif
export PYTHONPATH := $(CURDIR)/python$(if $(PYTHONPATH),:$(PYTHONPATH))
CONFIGURE = cmake -DPython_EXECUTABLE=$(RUN) --log-level=NOTICE --preset

.PHONY: build demo quick test test-c test-python test-install test-sanitizers lint format
.PHONY: matrix wheels docs abi bench gpu gpu-memcheck cmocka clean

build: $(NEED_BUILD)
	@$(CONFIGURE) release -DHEADRACE_TESTS=$(if $(wildcard .deps/cmocka),ON,OFF) >/dev/null
	@cmake --build build/release -j $(JOBS)

demo: build
	build/release/examples/saxpy
	$(RUN) examples/saxpy.py
	$(RUN) examples/softmax.py

test: test-c test-python test-install test-sanitizers lint

QUICK := arguments copies graph_capture launch layers lifetimes memory one_order ordering streams views

quick:
	@$(MAKE) --no-print-directory test-c test-python CTEST="-R 'conformance|ptx'" \
	    PYTEST="$(QUICK:%=tests/python/test_%.py)"

test-c: cmocka
	@$(MAKE) --no-print-directory build
	ctest --test-dir build/release -j $(TEST_JOBS) --output-on-failure $(CTEST)

test-python: $(NEED_TEST) build
	$(RUN) -m pytest -q -n $(TEST_JOBS) --dist worksteal $(PYTEST)

test-install: $(NEED_TEST) cmocka build
	$(RUN) tools/abi.py
	$(RUN) -m pytest -q -n $(TEST_JOBS) tests/install $(PYTEST)

matrix: $(NEED_TEST) build
	HEADRACE_TEST_PYTHONS="$(PYTHONS)" $(RUN) -m pytest -v tests/install/test_package.py $(PYTEST)

wheels: $(NEED_BUILD)
	$(RUN) -m pip install --quiet auditwheel build patchelf twine
	$(RUN) tools/wheels.py $(VERSIONS)

docs: $(NEED_TEST) build
	@command -v doxygen >/dev/null || { echo "This needs doxygen: sudo apt-get install doxygen"; exit 1; }
	$(RUN) -m pip install --quiet sphinx myst-parser furo breathe
	$(RUN) -m sphinx -q -c docs/site . build/site

abi: build
	$(RUN) tools/abi.py --record

test-sanitizers: $(NEED_BUILD) cmocka
	@set -e; for preset in asan tsan; do \
	    $(CONFIGURE) $$preset >/dev/null; \
	    cmake --build build/$$preset -j $(JOBS); \
	    ctest --preset $$preset -j $(JOBS); \
	done

lint: $(NEED_TEST) cmocka
	@$(MAKE) --no-print-directory build
	$(RUN) tools/lint.py

format: $(NEED_TEST)
	$(RUN) tools/lint.py --format

bench: build
	$(RUN) bench/run.py $(BENCH)

gpu:
	HEADRACE_TEST_GPU=1 HEADRACE_DEVICE=cuda $(MAKE) -k TOOLS=system \
	    CTEST="-R 'conformance|example|nvrtc'" test-c test-python bench

gpu-memcheck:
	$(MAKE) TOOLS=system build
	$(PYTHON) tools/memcheck.py $(PARTS)

cmocka:
	@tools/get-cmocka.sh

.venv/.build: tools/requirements-build.txt tools/make-venv.sh
	@tools/make-venv.sh $(PYTHON)
	@touch $@

# uv unpacks PyTorch's gigabytes three times as fast as pip. It ignores pip's settings, such as a
# mirror, so only CI uses it. Its cache is beside the packages, which are then links to it.
.venv/.test: tools/requirements-test.txt .venv/.build
ifeq ($(CI),true)
	$(RUN) -m pip install --quiet uv
	$(RUN) -m uv pip install --quiet --cache-dir .venv/cache --requirement $<
else
	$(RUN) -m pip install --quiet --no-compile --requirement $<
endif
	@touch $@

clean:
	rm -rf build python/headrace/_core.*.so

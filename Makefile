# Every target does its own set-up in .venv. See docs/development.md.

PYTHON ?= python3
VENV := .venv
SANITIZED := build/sanitize
ACTIVATED := PATH="$(CURDIR)/$(VENV)/bin:$$PATH"

# Arguments for pytest: `make test TESTS="tests/model -x"`.
TESTS ?= tests
# The ignored file holds whole optimisations, which are too slow when sanitized.
CORE_TESTS := tests/wavefunction tests/sampling tests/diagonalisation tests/projection tests/paths \
	--ignore tests/projection/test_rare_errors.py

CPP_SOURCES := $(shell find cpp -name '*.cpp')
KERNEL_SOURCES := $(wildcard cpp/bindings/kernel/*.cpp)
CPP_FILES := $(CPP_SOURCES) $(shell find cpp -name '*.hpp')
# The folders are listed too, because deleting a file changes only its folder.
SOURCES := pyproject.toml CMakeLists.txt extern/CMakeLists.txt \
	$(shell find cpp python -name __pycache__ -prune -o -print)

PIP := $(VENV)/bin/python -m pip --disable-pip-version-check
EIGEN = $(shell $(VENV)/bin/python -m cmeel cmake)/include/eigen3

.PHONY: run test lint lint-python lint-cpp sanitize vendor dist clean always
.DELETE_ON_ERROR:

run: $(VENV)/installed
	$(VENV)/bin/bhnqs run --ansatz HD --alpha 2 --U 32

test: $(VENV)/installed $(VENV)/test-tools
	$(ACTIVATED) pytest -n auto --dist worksteal $(TESTS)

lint: lint-python lint-cpp

lint-python: $(VENV)/lint-tools
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

# clang-tidy comes without omp.h, so it reads the compiler's. GCC's gives arguments to the
# attribute __malloc__, which clang does not know. The kernel is one translation unit, as in the
# build, so that its headers are checked once.
lint-cpp: $(VENV)/lint-tools
	$(VENV)/bin/clang-format --dry-run --Werror $(CPP_FILES)
	mkdir -p build
	printf '#include "%s"  // NOLINT(bugprone-suspicious-include)\n' $(KERNEL_SOURCES) > build/kernel.cpp
	$(VENV)/bin/clang-tidy --quiet build/kernel.cpp $(filter-out $(KERNEL_SOURCES),$(CPP_SOURCES)) \
		-- -std=c++20 -fopenmp -I. -Icpp -isystem "$(EIGEN)" \
		$(patsubst -I%,-isystem %,$(shell $(VENV)/bin/python -m pybind11 --includes)) \
		-idirafter "$(shell $(CXX) -print-file-name=include)" '-D__malloc__(...)=' \
		-DBHNQS_MODULE=module

# Python itself is not sanitized: the runtimes must be loaded before it, and its leaks ignored.
sanitize: $(SANITIZED)/installed $(VENV)/test-tools
	PYTHONPATH="$(CURDIR)/$(SANITIZED)/package" BHNQS_KERNEL=baseline \
	ASAN_OPTIONS=detect_leaks=0 UBSAN_OPTIONS=print_stacktrace=1 \
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	$(ACTIVATED) pytest --capture=sys $(if $(filter file,$(origin TESTS)),$(CORE_TESTS),$(TESTS))

vendor: $(VENV)/dist-tools
	rm -rf extern/eigen
	mkdir extern/eigen
	cp -R "$(EIGEN)/Eigen" extern/eigen-licence/* extern/eigen

# `build` makes the sdist, and then the wheel from the sdist. auditwheel adds the OpenMP runtime to
# the wheel, and tags it with the oldest glibc that it runs on, which depends on the compiler.
dist: vendor
	rm -rf build/dist
	LDFLAGS="$$LDFLAGS -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL" \
		$(VENV)/bin/python -m build --outdir build/dist
	$(ACTIVATED) auditwheel repair --wheel-dir dist build/dist/*.whl
	cp build/dist/*.tar.gz dist

clean:
	rm -rf $(VENV) build dist extern/eigen

# The environment is made anew if PYTHON= names another interpreter than the one it was made with.
$(VENV)/interpreter: always
	@test -f $@ -a "$(origin PYTHON)" = file || { \
		wanted=$$($(PYTHON) -c 'import sys; print(sys.base_prefix, sys.version)') && \
		{ test "$$wanted" = "$$(cat $@ 2>/dev/null)" || \
			{ rm -rf build && $(PYTHON) -m venv --clear $(VENV) && echo "$$wanted" > $@; }; }; }

# What pyproject.toml requires for building and running, and for one extra. The build tools stay
# installed, so that build/ stays valid and only what changed is compiled again.
define REQUIREMENTS
import pathlib, sys, tomllib
file = tomllib.loads(pathlib.Path("pyproject.toml").read_text())
extra = file["project"]["optional-dependencies"].get(sys.argv[1], [])
print(*file["build-system"]["requires"], *file["project"]["dependencies"], *extra, sep="\n")
endef
export REQUIREMENTS

$(VENV)/build-tools $(VENV)/test-tools $(VENV)/lint-tools $(VENV)/dist-tools: \
		$(VENV)/%-tools: pyproject.toml $(VENV)/interpreter
	$(VENV)/bin/python -c "$$REQUIREMENTS" $* > $@
	$(PIP) install --quiet --requirement $@ cmake ninja

INSTALL := $(ACTIVATED) $(PIP) install . --no-build-isolation --no-deps

$(VENV)/installed: $(VENV)/build-tools $(SOURCES)
	$(INSTALL) --config-settings=build-dir=build/release
	touch $@

$(SANITIZED)/installed: $(VENV)/build-tools $(SOURCES)
	$(INSTALL) --upgrade --target $(SANITIZED)/package \
		--config-settings=build-dir=$(SANITIZED)/cmake \
		--config-settings=cmake.define.BHNQS_SANITIZE=ON --config-settings=install.strip=false
	touch $@

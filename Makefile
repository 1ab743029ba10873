# The front door to the CMake build.
#
#   make            build build/bin/optscope, optimized
#   make demo       install missing Debian packages, build, and record the example
#   make test       install missing Debian packages, build, and run the tests
#   make test-all   install every supported compiler too (with micromamba), and test with them all
#   make install    install under PREFIX (and DESTDIR)
#   make deb        build build/optscope_VERSION_ARCHITECTURE.deb
#   make wheel      build a wheel with the program and the Python package, into build/
#   make vsix       build the extension for VS Code, build/optscope-VERSION.vsix

BUILD ?= build
PREFIX ?= /usr/local
PYTHON ?= python3
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

.PHONY: all configure packages demo test test-all install deb wheel vsix clean

all: configure
	@cmake --build $(BUILD) --parallel $(JOBS) --target product

configure:
	@cmake -S . -B $(BUILD) --log-level=WARNING "-DLLVM_CONFIGS=$(LLVM_CONFIGS)" \
	  $(if $(TESTS),-DOPTSCOPE_TESTS=$(TESTS)) $(CMAKE_FLAGS)

packages:
	@scripts/install-packages build

demo: packages
	@$(MAKE) all
	@rm -rf $(BUILD)/demo && mkdir $(BUILD)/demo && cp examples/interpreter/* $(BUILD)/demo
	@cd $(BUILD)/demo && unset MAKEFLAGS MAKELEVEL && PATH="$$PWD/../bin:$$PATH" && \
	  for step in 'record -- make -s -j2 CC=clang' 'top --limit 5' 'top --by function --limit 3'; \
	  do printf '\n$$ optscope %s\n' "$$step" && optscope $$step || exit; done
	@printf '\nThe recording is $(BUILD)/demo/optscope.db.\n'

test:
	@scripts/install-packages test
	@$(MAKE) configure TESTS=ON
	@cmake --build $(BUILD) --parallel $(JOBS)
	@ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure

test-all:
	@scripts/install-packages matrix
	@PYTEST_ADDOPTS='-m "matrix or not matrix"' OPTSCOPE_REQUIRE_ALL_HOSTS=1 OPTSCOPE_SLOW_TESTS=1 \
	  scripts/with-compilers all $(MAKE) test CMAKE_FLAGS="$(CMAKE_FLAGS) -DONLY_MAJORS="
	@OPTSCOPE_BROWSER=firefox OPTSCOPE_SLOW_TESTS=1 scripts/with-compilers all \
	  ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --tests-regex '^web\.'

install: all
	@cmake --install $(BUILD) --prefix "$(PREFIX)"

deb: packages
	@$(MAKE) all
	@scripts/make-deb $(BUILD)

wheel: all
	@PYTHON="$(PYTHON)" scripts/make-wheel $(BUILD)

vsix:
	@scripts/make-vsix $(BUILD)

clean:
	rm -rf $(BUILD)

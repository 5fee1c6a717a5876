# The short way to build, run and test. CMake does the work; see CMakePresets.json.
JOBS ?= $(shell nproc)
CMAKE_ARGS ?=
export CMAKE_GENERATOR ?= Ninja

.PHONY: all run test package docs configure clean
.NOTPARALLEL:

all: configure
	cmake --build build --parallel $(JOBS) --target weft_installable

run: all
	build/weft search examples/which-network.toml --designs mrc,roce,hpn,infiniband,ddc --out build/example
	build/weft compare examples/compare.toml --designs mrc,roce,hpn,infiniband,ddc --out build/example-failure

test: configure
	cmake --build build --parallel $(JOBS)
	ctest --preset release --parallel $(JOBS)

# Writes build/weft_VERSION_ARCH.deb.
package: all
	@echo dpkg-dev file | scripts/install-packages /dev/stdin
	cd build && cpack

# Writes docs/settings.md again from the declarations of the settings.
docs: configure
	cmake --build build --parallel $(JOBS) --target formats_tests
	WEFT_UPDATE_DOCS=1 build/tests/app/formats/formats_tests --gtest_filter='SettingsReference.*'

configure:
# The environment of environment.yml has its own libraries.
ifeq ($(wildcard $(CONDA_PREFIX)/conda-meta/tomlplusplus-*),)
	@scripts/install-packages scripts/packages.txt
endif
	cmake --preset release $(CMAKE_ARGS)

clean:
	rm -rf build build-fuzz build-sanitize build-threads

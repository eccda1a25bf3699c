# make                        the release build
# make install PREFIX=DIR     installs it; DESTDIR is honoured
# make package                a tarball and a .deb, in target/package
# make run                    runs the heat solver on all cores
# make test                   all tests; CAF_TEST_COMPILERS lists the compilers to test with
# make lint                   formatting and linters
# make bench BENCH='--help'   compares this build with the other runtimes that are installed
#
# All but the first two install the system packages that they need.

PREFIX ?= /usr/local
CARGO ?= cargo
CARGO_TARGET_DIR ?= target
export CARGO_TARGET_DIR

# sh and zsh leave the tilde of PREFIX=~/.local as it is.
at_home = $(if $(filter ~ ~/%,$(firstword $1)),$(subst :~,$(HOME),:$1),$1)

# Paths reach the recipes as variables, so that the shell does not read them as code.
export CAF_BUILD = $(CARGO_TARGET_DIR)/release
export CAF_STAGE = $(CARGO_TARGET_DIR)/stage
export CAF_TREE = $(if $(DESTDIR),$(call at_home,$(DESTDIR))/)$(call at_home,$(PREFIX))

.PHONY: build install package tarball deb stage run test lint bench clean toolchain

# The default feature would build the libraries a second time, for `cargo install`. The link is for programs that are
# linked against the build directory, since they ask for the soname.
build:
	$(CARGO) build --release --locked --no-default-features -p caf-runtime -p caf-profile -p cafrun -p mpi-abi
	@[ -L "$$CAF_BUILD/libcaf_runtime.so.1" ] || ln -sf libcaf_runtime.so "$$CAF_BUILD/libcaf_runtime.so.1"

# Under sudo, cargo is seldom on the path and would leave root's files in the build tree.
install: $(if $(SUDO_USER),$(if $(wildcard $(CAF_BUILD)/cafrun),,build),build)
	packaging/install "$$CAF_BUILD" "$$CAF_TREE"

package: tarball deb

tarball: build
	packaging/tarball "$$CAF_BUILD" "$$CARGO_TARGET_DIR/package"

deb: build
	@scripts/require dpkg-shlibdeps:dpkg-dev
	packaging/deb "$$CAF_BUILD" "$$CARGO_TARGET_DIR/package"

toolchain:
	@scripts/require cc:gcc gfortran

stage: toolchain
	@$(MAKE) --no-print-directory build
	packaging/install "$$CAF_BUILD" "$$CAF_STAGE"

run: stage
	"$$CAF_STAGE/bin/caf" -O3 examples/heat.f90 -o "$$CAF_STAGE/heat"
	"$$CAF_STAGE/bin/cafrun" "$$CAF_STAGE/heat"

# The loom models need another build of everything, so they get a directory of their own.
test: toolchain
	@scripts/require valgrind fi_info:libfabric-bin /usr/include/rdma/fabric.h:libfabric-dev pgrep:procps ip:iproute2 /usr/share/doc/python3-venv:python3-venv \
	  mpiexec.mpich:mpich /usr/include/x86_64-linux-gnu/mpich:libmpich-dev mpiexec.openmpi:openmpi-bin /usr/lib/x86_64-linux-gnu/openmpi/include:libopenmpi-dev \
	  git cmake pkg-config dpkg-shlibdeps:dpkg-dev
	$(CARGO) test --workspace --locked
	RUSTFLAGS="--cfg loom" $(CARGO) test --locked -p mpi-core --lib --target-dir "$$CARGO_TARGET_DIR/loom" loom

lint: toolchain
	scripts/lint

bench: stage
	@scripts/require python3
	benchmarks/compare.py --prefix "$$CAF_STAGE" $(BENCH)

clean:
	$(CARGO) clean

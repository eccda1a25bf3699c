# make                        the release build
# make install PREFIX=DIR     installs it; DESTDIR is honoured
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

release := $(CARGO_TARGET_DIR)/release
stage := $(CARGO_TARGET_DIR)/stage
mpi := $(DESTDIR)$(PREFIX)/lib/caf-mpi
headers := $(wildcard include/*)

.PHONY: build install stage run test lint bench clean toolchain

build:
	$(CARGO) build --release --locked -p caf-runtime -p caf-profile -p cafrun -p mpi-abi

# Under sudo, cargo is seldom on the path and would leave root's files in the build tree.
install: $(if $(SUDO_USER),$(if $(wildcard $(release)/cafrun),,build),build)
	install -D -t "$(DESTDIR)$(PREFIX)/bin" "$(release)/caf" "$(release)/cafrun"
	install -D -t "$(DESTDIR)$(PREFIX)/lib" "$(release)/libcaf_runtime.so" "$(release)/libcaf_profile.so"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/lib" "$(release)/libcaf_runtime.a"
	$(if $(headers),install -D -m 644 -t "$(DESTDIR)$(PREFIX)/include" $(headers))
	install -D "$(release)/libmpi.so" "$(mpi)/libmpi.so.12"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/include/caf-mpi" mpi-abi/include/mpi.h
	install -d "$(mpi)/bin"
	for name in libmpi.so libmpich.so.12; do ln -sf libmpi.so.12 "$(mpi)/$$name"; done
	for name in mpiexec mpiexec.hydra; do ln -sf ../../../bin/cafrun "$(mpi)/bin/$$name"; done

toolchain:
	@scripts/require cc:gcc gfortran

stage: toolchain
	@$(MAKE) --no-print-directory install PREFIX="$(stage)" DESTDIR= SUDO_USER=

run: stage
	"$(stage)/bin/caf" -O3 examples/heat.f90 -o "$(stage)/heat"
	"$(stage)/bin/cafrun" "$(stage)/heat"

# The loom models need another build of everything, so they get a directory of their own.
test: toolchain
	@scripts/require valgrind fi_info:libfabric-bin /usr/include/rdma/fabric.h:libfabric-dev pgrep:procps ip:iproute2 /usr/share/doc/python3-venv:python3-venv \
	  mpiexec.mpich:mpich /usr/include/x86_64-linux-gnu/mpich:libmpich-dev mpiexec.openmpi:openmpi-bin /usr/lib/x86_64-linux-gnu/openmpi/include:libopenmpi-dev
	$(CARGO) test --workspace --locked
	RUSTFLAGS="--cfg loom" $(CARGO) test --locked -p mpi-core --lib --target-dir "$(CARGO_TARGET_DIR)/loom" loom

lint: toolchain
	scripts/lint

bench: stage
	@scripts/require python3
	benchmarks/compare.py --prefix "$(stage)" $(BENCH)

clean:
	$(CARGO) clean

# SPDX-License-Identifier: GPL-2.0
# The front door. Each target is a script; docs/ has the details.

ARCHES := $(or $(ARCH),arm64 x86_64)
export BASE LINUX CONFIG DEBIAN PREFIX REAL

.PHONY: help demo build test test-all bench deb install-perf lint tree refresh series deps
.NOTPARALLEL:

help:
	@echo 'make demo      install, build, boot, and show the series at work'
	@echo 'make test      the tests, in guests'
	@echo 'make test-all  also other configs, stress, and the same tests on stock'
	@echo 'make bench     benchmarks, beside stock'
	@echo 'make build     kernel and perf, in build/ARCH/'
	@echo 'make deb       packages, in build/deb/; CONFIG=FILE gives the configuration,'
	@echo '               and DEBIAN=12 or DEBIAN=13 the release to install on'
	@echo 'make install-perf PREFIX=DIRECTORY'
	@echo '               perf alone'
	@echo 'make lint      checkpatch, sparse and shellcheck'
	@echo 'make tree      build/linux: a git tree with one commit per patch'
	@echo 'make refresh   save that tree back to this repository'
	@echo 'make series    build/series/: plain patches for git am'
	@echo
	@echo 'ARCH=arm64 or ARCH=x86_64 picks one architecture.'
	@echo 'BASE=6.12 works on Linux 6.12, in build/6.12/. The default is 6.1.'
	@echo 'LINUX=PATH takes a 6.1.y or 6.12.y tree or tarball as the base.'
	@echo 'REAL=DIRECTORY gives make test-all real recordings to read.'

demo:
	@scripts/demo

build:
	@for arch in $(ARCHES); do scripts/build "$$arch" || exit; done

test:
	@tests/run $(ARCHES)

test-all:
	@tests/run --all $(ARCHES)

bench:
	@bench/run $(ARCHES)

deb:
	@for arch in $(if $(CONFIG),'$(ARCH)',$(ARCHES)); do scripts/deb "$$arch" "$$CONFIG" "$$DEBIAN" || exit; done

install-perf:
	@scripts/install-perf '$(ARCH)' "$$PREFIX"

lint:
	@scripts/lint $(ARCHES)

tree series: deps
	@scripts/$@

refresh deps:
	@scripts/$@

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# The start of every script that a suite runs in its guest.
set -euo pipefail
: "${top:?}" "${BASE:?}" "${build:?}" "${arch:?}" "${flavour:?}"
# shellcheck source=tests/tap.sh
. "$top/tests/tap.sh"

selftests=$build/$arch/$flavour-selftests
vmlinux=$build/$arch/$flavour/vmlinux
tracefs=/sys/kernel/tracing
export PERF_PAGER=cat

# Stock means stock perf too.
[ "$flavour" != stock ] || ln -sf perf-stock /usr/local/bin/perf

# Prints the executable ranges in arm64's fixmap, as START END.
trampoline_range() {
	awk '/Fixmap start/ { on = 1 } /Fixmap end/ { on = 0 }
	on && / x / { sub("-", " ", $1); print $1 }' /sys/kernel/debug/kernel_page_tables
}

# A failure there is a splat too, but tests that never ran would not be.
startup_tests_passed() {
	dmesg | grep -E 'Testing |PASSED|FAILED' >/tmp/startup
	grep -c PASSED /tmp/startup
	grep 'Testing tracer function_graph' /tmp/startup
	lacks FAILED /tmp/startup
}

lockdep_is_still_on() {
	grep 'debug_locks: *1' /proc/lockdep_stats
}

# An object is reported once it is five seconds old, and two scans have found it unchanged.
nothing_leaked() {
	local kmemleak=/sys/kernel/debug/kmemleak

	sleep 6
	echo scan >$kmemleak
	echo scan >$kmemleak
	head -n40 $kmemleak | tee /tmp/leaks
	[ ! -s /tmp/leaks ]
}

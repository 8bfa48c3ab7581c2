#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# kprobes and kretprobes that take no exception.
# shellcheck source=tools/testing/selftests/kernel_text/lib.sh disable=SC2317
. "$(dirname "$0")/lib.sh"

list=/sys/kernel/debug/kprobes/list
enabled=/sys/kernel/debug/kprobes/enabled
optimization=/proc/sys/debug/kprobes-optimization

# hits_with OPTIMIZED HITS: so many probes are, and each has so many hits after one more call.
hits_with() {
	cat "$list"
	[ "$(grep -c OPTIMIZED "$list")" = "$1" ]
	rmdir "$(mktemp -d)"
	awk -v hits="$2" '{ print } $2 != hits || $3 { exit 1 }' "$TRACEFS/kprobe_profile"
}

follows_the_switches() {
	trap 'echo 1 | tee "$optimization" >"$enabled"' EXIT
	printf '%s\n' 'p:entry vfs_rmdir' 'p:inner vfs_rmdir+16' 'r:exit do_rmdir' \
		>"$TRACEFS/kprobe_events"
	echo 1 >"$TRACEFS/events/kprobes/enable"
	hits_with 3 1
	echo 0 >"$optimization"
	hits_with 0 2
	echo 1 >"$optimization"
	hits_with 3 3
	echo 0 >"$enabled"
	hits_with 0 3
	echo 1 >"$enabled"
	hits_with 3 4
}

# Where the kernel uses BTI, a probe on a function steps over its first instruction.
a_trap_has_a_reason() {
	echo 1 >"$TRACEFS/events/arm64_kprobes/enable"
	printf '%s\n' 'p:entry vfs_rmdir' 'p:paciasp vfs_rmdir+12' >"$TRACEFS/kprobe_events"
	echo 1 >"$TRACEFS/events/kprobes/enable"
	if ! grep 'vfs_rmdir+0x4 .*OPTIMIZED' "$list"; then
		echo "without BTI, every probe here can be optimized"
		return "$KSFT_SKIP"
	fi
	grep 'vfs_rmdir+0xc *$' "$list"
	grep 'vfs_rmdir+0xc/.*: an indirect branch may land here' "$TRACEFS/trace"
}

reset_tracing
check "probes are optimized at once, and follow the switches" follows_the_switches
check "a probe that must trap says why" a_trap_has_a_reason
check_module test_trapless
finish

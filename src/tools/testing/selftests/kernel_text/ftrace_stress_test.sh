#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Sets of ftrace_ops under stress, for STRESS_SECONDS. Best with KASAN and lockdep.
# shellcheck source=tools/testing/selftests/kernel_text/lib.sh disable=SC2317
. "$(dirname "$0")/lib.sh"

SETS="$TRACEFS/dyn_ftrace_ops_sets"
FAIL=/sys/kernel/debug/fail_ftrace_ops_set

# A worker frees the sets that are no longer used, after a grace period.
sets_become() {
	local tries

	for ((tries = 0; tries < 100; tries++)); do
		! grep "^sets: $1" "$SETS" || return 0
		sleep 0.1
	done
	cat "$SETS"
	return 1
}

sites_share_a_set() {
	echo 'vfs_*' >"$TRACEFS/set_ftrace_filter"
	mkdir "$TRACEFS/instances/second"
	echo 'vfs_*' >"$TRACEFS/instances/second/set_ftrace_filter"
	echo function >"$TRACEFS/instances/second/current_tracer"
	echo function_graph >"$TRACEFS/current_tracer"
	grep '^vfs_mkdir (2).*ops: graph_ops (ftrace_graph_func).*(function_trace_call)' \
		"$TRACEFS/enabled_functions"
	sets_become '1 '
	rmdir "$TRACEFS/instances/second"
	# Under kCFI even one tracer has a set.
	echo nop >"$TRACEFS/current_tracer"
	sets_become '0 bytes: 0'
}

# Loads and unloads the module, under the tracers in turn.
stress() {
	local end=$((SECONDS + ${STRESS_SECONDS:-4})) tracers=(nop function function_graph)
	local round=0 rounds=0 fallbacks=0

	echo ':mod:test_ftrace_stress' >"$TRACEFS/set_ftrace_filter"
	echo vfs_mkdir >>"$TRACEFS/set_ftrace_filter"
	while ((SECONDS < end)); do
		insmod test_ftrace_stress.ko
		echo 'ops_stress_*' >>"$TRACEFS/set_ftrace_filter"
		echo "${tracers[++round % 3]}" >"$TRACEFS/current_tracer"
		for _ in 1 2 3 4; do
			sleep 0.5
			! grep -q 'list walk' "$TRACEFS/enabled_functions" || ((++fallbacks))
		done
		rounds=$((rounds + $(cat /sys/module/test_ftrace_stress/parameters/rounds)))
		rmmod test_ftrace_stress
	done
	echo nop >"$TRACEFS/current_tracer"

	echo "$round loads, $rounds ops, the list walk seen $fallbacks times"
	((rounds > 0 && (fallbacks > 0) == $1))
	(($(cat /proc/sys/kernel/tainted) >> 9 & 1)) && return 1
	sets_become '0 bytes: 0'
}

stress_without_memory() {
	trap 'echo 0 >$FAIL/probability' EXIT
	echo 0 >"$FAIL/verbose"
	echo -1 >"$FAIL/times"
	echo 70 >"$FAIL/probability"
	stress 1
}

reset_tracing
check "equal sites share one set, which enabled_functions shows" sites_share_a_set
check "ops come, change and go while their functions run" stress 0
[ ! -d "$FAIL" ] || check "the same while allocating a set fails" stress_without_memory
finish

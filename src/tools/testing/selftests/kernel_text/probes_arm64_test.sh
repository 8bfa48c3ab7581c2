#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Direct calls, fprobes, kprobes and ftrace on one function, with and without
# function_graph. PROBES_STRIDE=1 tries all 120 orders.
# shellcheck source=tools/testing/selftests/kernel_text/lib.sh disable=SC2317
. "$(dirname "$0")/lib.sh"

under_function_graph() {
	insmod test_probes.ko stride="${PROBES_STRIDE:-37}"
	trap 'rmmod test_probes' EXIT
	echo 'probes_wide probes_caller' >"$TRACEFS/set_ftrace_filter"
	echo function_graph >"$TRACEFS/current_tracer"
	run_module_case test_probes probes_stack_in_any_order
	run_module_case test_probes a_direct_call_can_be_changed
	grep -m1 'probes_wide' "$TRACEFS/trace"
	echo nop >"$TRACEFS/current_tracer"
}

reset_tracing
check_module test_probes stride="${PROBES_STRIDE:-23}"
check "the same under function_graph" under_function_graph
finish

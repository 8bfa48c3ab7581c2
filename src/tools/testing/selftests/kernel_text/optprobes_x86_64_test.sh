#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Optimized kprobes on calls, branches and returns.
# shellcheck source=tools/testing/selftests/kernel_text/lib.sh disable=SC2317
. "$(dirname "$0")/lib.sh"

STATE=/sys/module/test_optprobes/parameters/state
OPTIMIZATION=/proc/sys/debug/kprobes-optimization

load() {
	insmod test_optprobes.ko
	trap 'echo 1 >$OPTIMIZATION; echo 0 2>/dev/null >$STATE || true; rmmod test_optprobes' EXIT
}

# Frames that the unwinder did not confirm start with a question mark.
dumped_stack_is_whole() {
	dmesg | sed -n 's/^[^]]*\] *\([a-zA-Z_][^ +]*\)+0x.*/\1/p' | tr '\n' ' ' |
		grep -o 'optprobe_late_call optprobe_drive .* entry_SYSCALL_64' |
		cut -c1-100 | grep .
}

optimization_toggles_under_load() {
	load
	echo 2 >"$STATE"
	for _ in 1 2 3; do
		echo 0 >"$OPTIMIZATION"
		echo 1 >"$OPTIMIZATION"
		sleep 0.5
	done
	echo 0 >"$STATE"
}

callee_under_function_graph() {
	load
	echo optprobe_callee >"$TRACEFS/set_ftrace_filter"
	echo function_graph >"$TRACEFS/current_tracer"
	run_module_case test_optprobes stacks_from_the_handler_and_the_callee_are_whole
	run_module_case test_optprobes a_kretprobe_sees_the_true_caller
	grep -m1 'optprobe_callee.*()' "$TRACEFS/trace"
	echo nop >"$TRACEFS/current_tracer"
}

refusals_have_reasons() {
	local target reason

	load
	echo 1 >"$TRACEFS/events/x86_kprobes/optprobe_refused/enable"
	echo 1 >"$STATE"
	while read -r target reason; do
		grep "optprobe_refused: optprobe_$target+.*: $reason" "$TRACEFS/trace"
	done <<-EOF
		branch_inside branch target
		from_cold branch target
		from_neighbour branch target
		from_jump_label jump label target
		fixup_inside exception fixup
		parts_before_indirect indirect jump
	EOF
}

reset_tracing
check_module test_optprobes
check "the dumped stack is whole" dumped_stack_is_whole
check "no hit is lost while optimization is toggled under load" optimization_toggles_under_load
check "function_graph on the callee" callee_under_function_graph
check "a refusal is traced with its reason" refusals_have_reasons
finish

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Tracers see the calls they asked for, and only those.
# shellcheck source=tools/testing/selftests/kernel_text/lib.sh disable=SC2317
. "$(dirname "$0")/lib.sh"

call_target() {
	[ "$(cat /sys/module/test_target/parameters/call)" = 22 ]
}

# count_lines PATTERN [INSTANCE]
count_lines() {
	grep -c -- "$1" "${2:-$TRACEFS}/trace" || true
}

loaded_while_tracing() {
	echo vfs_mkdir >"$TRACEFS/set_ftrace_filter"
	echo ':mod:test_target' >>"$TRACEFS/set_ftrace_filter"
	echo function >"$TRACEFS/current_tracer"
	insmod test_target.ko
	call_target
	[ "$(count_lines 'test_target_leaf <-test_target_outer')" = 2 ]
}

function_graph() {
	echo 'test_target_*' >"$TRACEFS/set_ftrace_filter"
	echo function_graph >"$TRACEFS/current_tracer"
	call_target
	grep -A2 'test_target_outer \[test_target\]() {' "$TRACEFS/trace" | tr -d '\n' |
		grep 'test_target_leaf \[test_target\]();.*}'
}

instances() {
	local one="$TRACEFS/instances/one" two="$TRACEFS/instances/two"

	mkdir "$one" "$two"
	trap 'rmdir $TRACEFS/instances/{one,two}' EXIT
	echo test_target_leaf >"$one/set_ftrace_filter"
	echo 'test_target_*' >"$two/set_ftrace_filter"
	echo function | tee "$one/current_tracer" "$two/current_tracer"
	call_target
	[ "$(count_lines ': test_target_' "$one")" = 1 ]
	[ "$(count_lines ': test_target_' "$two")" = 2 ]
	echo nop >"$two/current_tracer"
	call_target
	[ "$(count_lines ': test_target_leaf' "$one")" = 2 ]
}

pid_filter() {
	echo test_target_leaf >"$TRACEFS/set_ftrace_filter"
	echo function >"$TRACEFS/current_tracer"
	echo "$BASHPID" >"$TRACEFS/set_ftrace_pid"
	call_target
	read -r _ </sys/module/test_target/parameters/call
	[ "$(count_lines ': test_target_leaf')" = 1 ]
}

expect_whole_stack() {
	call_target
	cat "$TRACEFS/trace"
	sed -n 's/^ => //p' "$TRACEFS/trace" | tr '\n' ' ' |
		grep 'test_target_leaf.*test_target_outer call_target param_attr_show'
}

stack_option() {
	echo test_target_leaf >"$TRACEFS/set_ftrace_filter"
	echo function >"$TRACEFS/current_tracer"
	echo 1 >"$TRACEFS/options/func_stack_trace"
	trap 'echo 0 >$TRACEFS/options/func_stack_trace' EXIT
	expect_whole_stack
}

stack_command() {
	echo test_target_leaf:stacktrace >"$TRACEFS/set_ftrace_filter"
	trap 'echo "!test_target_leaf:stacktrace" >$TRACEFS/set_ftrace_filter' EXIT
	expect_whole_stack
}

# expect_enabled FUNCTION...
expect_enabled() {
	diff <(cut -d' ' -f1 "$TRACEFS/enabled_functions" | sort) <(printf '%s\n' "$@" | sort)
}

filter_changes() {
	echo vfs_mkdir test_target_leaf >"$TRACEFS/set_ftrace_filter"
	echo function >"$TRACEFS/current_tracer"
	trap 'echo >$TRACEFS/set_ftrace_notrace' EXIT
	echo vfs_rmdir >>"$TRACEFS/set_ftrace_filter"
	expect_enabled vfs_mkdir vfs_rmdir test_target_leaf
	echo vfs_rmdir vfs_link >"$TRACEFS/set_ftrace_notrace"
	echo '!vfs_mkdir' vfs_link vfs_mknod >>"$TRACEFS/set_ftrace_filter"
	expect_enabled vfs_mknod test_target_leaf
	echo test_target_leaf >"$TRACEFS/set_ftrace_notrace"
	expect_enabled vfs_mknod vfs_rmdir vfs_link
	echo >"$TRACEFS/set_ftrace_notrace"
	call_target
	[ "$(count_lines ': test_target_leaf')" = 1 ]
}

# The name that most functions have, and the glob that can only mean the same.
name_is_as_glob() {
	local name by_name

	name=$(cut -d' ' -f1 "$TRACEFS/available_filter_functions" | sort | uniq -c | sort -rn |
		awk 'NR == 1 { print $2 }')
	for name in "$name" test_target_leaf; do
		echo "$name" >"$TRACEFS/set_ftrace_filter"
		by_name=$(cat "$TRACEFS/set_ftrace_filter")
		echo "[${name:0:1}]${name:1}" >"$TRACEFS/set_ftrace_filter"
		[ "$by_name" = "$(cat "$TRACEFS/set_ftrace_filter")" ]
	done
}

index_is_a_line_number() {
	local list="$TRACEFS/available_filter_functions" line

	for line in $(grep -n -e '^vfs_mkdir$' -e '^test_target_leaf ' "$list" | cut -d: -f1) 1; do
		echo "$line" >"$TRACEFS/set_ftrace_filter"
		sed -n "${line}{p;q}" "$list" | cmp - "$TRACEFS/set_ftrace_filter"
	done
}

short_reads() {
	echo 'vfs_*' >"$TRACEFS/set_ftrace_filter"
	cmp <(dd bs=7 status=none <"$TRACEFS/set_ftrace_filter") \
		<(grep '^vfs_' "$TRACEFS/available_filter_functions")
}

unloaded_while_tracing() {
	echo 'test_target_*' >"$TRACEFS/set_ftrace_filter"
	echo vfs_mkdir >>"$TRACEFS/set_ftrace_filter"
	echo function >"$TRACEFS/current_tracer"
	rmmod test_target
	[ "$(cut -d' ' -f1 "$TRACEFS/enabled_functions")" = vfs_mkdir ]
}

reset_tracing
check_module test_ftrace_ops
check "a module loaded while tracing" loaded_while_tracing
check "function_graph" function_graph
check "instances, alone and sharing a function" instances
check "a PID filter set while tracing" pid_filter
check "func_stack_trace shows a whole stack" stack_option
check "the stacktrace command shows a whole stack" stack_command
check "the filters change while tracing" filter_changes
check "a name finds all that a glob does" name_is_as_glob
check "a number is a line of available_filter_functions" index_is_a_line_number
check "short reads of a list miss nothing" short_reads
check "a module unloaded while tracing" unloaded_while_tracing
finish

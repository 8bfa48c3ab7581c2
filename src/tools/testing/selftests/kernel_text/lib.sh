# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# TAP output and tracefs for the shell tests. Sourcing this enters their directory.

cd "$(dirname "$0")" || exit
TRACEFS=/sys/kernel/tracing
KSFT_SKIP=4
count=0 failed=0

echo "TAP version 13"
if [ ! -w $TRACEFS/current_tracer ]; then
	echo "1..0 # SKIP needs root, and tracefs on $TRACEFS"
	exit $KSFT_SKIP
fi

reset_tracing() {
	echo nop >$TRACEFS/current_tracer
	echo >$TRACEFS/set_ftrace_filter
	echo >$TRACEFS/set_ftrace_pid
	echo 0 >$TRACEFS/events/enable
	echo >$TRACEFS/kprobe_events
	echo >$TRACEFS/trace
}

# check NAME COMMAND...: one test. It stops at the first command that fails.
# Status KSFT_SKIP is a skip, with the last line of output as the reason.
check() {
	local name=$1 output status

	shift
	output=$(set -e; "$@" 2>&1)
	status=$?
	count=$((count + 1))
	[ -z "$output" ] || printf '%s\n' "$output" | tail -n$((status ? 40 : 1)) | sed 's/^/# /'
	case $status in
	0) echo "ok $count $name" ;;
	"$KSFT_SKIP") echo "ok $count $name # SKIP ${output##*$'\n'}" ;;
	*)
		echo "not ok $count $name"
		failed=1
		;;
	esac
	reset_tracing
}

run_module_case() {
	local error

	error=$(printf %s "$2" 2>&1 >"/sys/module/$1/parameters/run") && return
	dmesg | grep "$1: $2: " | tail -n3
	[[ $error != *"not supported"* ]] || return $KSFT_SKIP
	return 1
}

# check_module NAME [PARAMETER...]: one test for each case of a module that uses cases.h.
check_module() {
	local name names

	if ! insmod "$1.ko" "${@:2}" || ! names=$(cat "/sys/module/$1/parameters/run"); then
		check "$1 loads and has tests" false
		rmmod "$1" 2>/dev/null
		return
	fi
	for name in $names; do
		check "${name//_/ }" run_module_case "$1" "$name"
	done
	rmmod "$1"
}

finish() {
	echo "1..$count"
	exit $failed
}

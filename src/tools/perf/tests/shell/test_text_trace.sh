#!/bin/sh
# Hardware trace of the kernel across patches
# SPDX-License-Identifier: GPL-2.0
#
# Records kill(2) with Intel PT or CoreSight: as it is, under the function tracer,
# under a kprobe, and as it was again. The decoded trace must have each call, and each
# call of a handler. The status is 0 if that holds, 1 if not, and 2 if it cannot tell.
#
# "workload" and "judge RECORDING" are the two halves.

set -e

calls=20
tracefs=/sys/kernel/tracing
name=perf_text_trace

cannot_tell()
{
	echo "Cannot check: $1"
	exit 2
}

make_calls()
{
	i=0
	while [ $i -lt $calls ]; do
		kill -0 $$
		i=$((i + 1))
	done
}

remove_tracers()
{
	[ ! -d $tracefs/instances/$name ] || rmdir $tracefs/instances/$name
	[ ! -d $tracefs/events/$name ] || echo "-:$name/kill" >>$tracefs/kprobe_events
}

workload()
{
	function=__arm64_sys_kill
	[ "$(uname -m)" = aarch64 ] || function=__x64_sys_kill

	trap remove_tracers EXIT
	trap 'exit 1' INT TERM
	mkdir $tracefs/instances/$name
	echo "p:$name/kill $function" >>$tracefs/kprobe_events
	echo $function >$tracefs/instances/$name/set_ftrace_filter

	make_calls
	echo function >$tracefs/instances/$name/current_tracer
	make_calls
	echo nop >$tracefs/instances/$name/current_tracer
	echo 1 >$tracefs/instances/$name/events/$name/enable
	make_calls
	echo 0 >$tracefs/instances/$name/events/$name/enable
	make_calls
}

# An interrupt may return to a function's first instruction, which is no call.
judge()
{
	perf script -i "$1" --itrace=be -F flags,ip,addr,sym,symoff | awk -v calls=$calls '
	function expect(what, found, wanted) {
		printf "%-32s %4d of %d\n", what, found, wanted
		wrong += found != wanted
	}
	/trace error.*(Overflow|Lost)/ { lost++; next }
	/trace error/ { if (!errors++) print; next }
	$1 == "iret" { next }
	$NF ~ /^__(x64|arm64)_sys_kill\+0x0$/ { kills++ }
	$NF == "function_trace_call+0x0" { traced++ }
	$NF == "kprobe_dispatcher+0x0" { probed++ }
	END {
		expect("Calls", kills, 4 * calls)
		expect("Under the function tracer", traced, calls)
		expect("Under the kprobe", probed, calls)
		expect("Decoder errors", errors, 0)
		if (wrong && lost) {
			print "Cannot check: a part of the trace was lost"
			exit 2
		}
		print wrong ? "The decoded trace is wrong" : "The decoded trace is right"
		exit wrong > 0
	}'
}

record_and_judge()
{
	for pmu in intel_pt cs_etm ""; do
		[ ! -d /sys/bus/event_source/devices/"$pmu" ] || break
	done
	[ -n "$pmu" ] || cannot_tell "this machine has neither Intel PT nor CoreSight"
	[ -w $tracefs/kprobe_events ] || cannot_tell "it takes root, and kprobes in $tracefs"
	grep -qw function $tracefs/available_tracers || cannot_tell "there is no function tracer"

	dir=$(mktemp -d)
	trap 'rm -rf "$dir"' EXIT
	trap 'exit 1' INT TERM
	perf record -q --kcore -m,32M -e "$pmu//k" -o "$dir/perf.data" -- sh "$0" workload ||
		cannot_tell "perf record failed"
	judge "$dir/perf.data"
}

case $#:${1:-} in
0: | 1:-v) record_and_judge ;;
1:workload) workload ;;
2:judge) judge "$2" ;;
*) cannot_tell "the arguments are none, \"workload\" or \"judge RECORDING\"" ;;
esac

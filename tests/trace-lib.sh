# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Hardware traces of a guest, for a suite or a benchmark. See docs/hardware-traces.md.

if [ "$host_arch" != x86_64 ]; then
	echo "ok - hardware traces # SKIP qemu-trace needs libipt, which Debian has only for x86"
	exit 0
fi

# log_guest MODE [VM-OPTION...]: leaves qemu.log, and in untraced/ a recording for each
# of the architecture's PMUs. tests/guest/hardware-trace has the modes.
log_guest() {
	local selftests=$tree/tools/testing/selftests/kernel_text options=()

	ccache gcc -O2 -Wall -Wextra -Werror -o qemu-trace "$top"/tests/tools/qemu-trace/*.c \
		-lcapstone -lipt
	guest_cc -shared -fPIC -o fake-trace-pmu.so "$top/tests/tools/fake-trace-pmu.c"
	guest_cc -D_GNU_SOURCE -Wno-unused-parameter -pthread -I "$selftests" -o trace-workload \
		"$top/tests/tools/trace-workload.c" "$selftests"/lib/{bpf,kernel,system}.c

	# perf looks for Intel PT only on Intel's CPUs, and needs a stable TSC for its time.
	[ "$arch" = arm64 ] || options=(--qemu '-cpu max,vendor=GenuineIntel' --append tsc=reliable)
	mkfifo qmp.in qmp.out
	{
		"$top/scripts/vm" --arch "$arch" --icount "${options[@]}" "${@:2}" \
			--qemu "-seed 1 -qmp pipe:qmp -D qemu.log" -- \
			env top="$top" BASE="$BASE" build="$build" arch="$arch" flavour=kernel \
			"$top/tests/guest/hardware-trace" "$1" \
			<>qmp.out 1<>qmp.in
	} 2>&1
	rm -rf qmp.in qmp.out untraced
	mkdir untraced
	mv ./*.data untraced
}

# add_traces [QEMU-TRACE-OPTION...]: leaves PMU.data, PMU.CPU.trace and PMU.CPU.ran, and
# qemu-trace's counts in "counts".
add_traces() {
	local kallsyms=(untraced/*/kcore_dir/kallsyms)

	rm -rf ./*.data ./*.ran
	cp -r untraced/* .
	./qemu-trace "$@" qemu.log "${kallsyms[0]}" ./*.data/data >counts
}

# load COUNTS: turns "NAME=NUMBER..." into variables.
load() {
	echo "$1"
	# shellcheck disable=SC2086 # words
	declare -g $1
}

# list_trace PERF RECORDING
list_trace() {
	"$1" script -i "$2" --itrace=i1ie --ns -F cpu,time,flags,ip,sym,insn 2>warnings
}

# decode PERF PMU [RECORDING]: loads the counts of compare-trace.
decode() {
	local counts

	counts=$(list_trace "$1" "${3:-$2.data}" | ./compare-trace "$2" symbols)
	load "$counts"
}

# decode_unmarked PERF PMU: the same, as if what is marked as unconfirmed were missing.
decode_unmarked() {
	local counts

	counts=$(list_trace "$1" "$2.data" | grep -v 'u)\?  *ff' | ./compare-trace "$2" symbols)
	load "$counts"
}

# saw NAME...: the last decode had these symbols.
saw() {
	local name

	for name; do
		grep -m1 -x -- "$name" symbols
	done
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Hardware traces of a guest, for a suite or a benchmark. See docs/hardware-traces.md.

if [ "$host_arch" != x86_64 ]; then
	echo "ok - hardware traces # SKIP qemu-trace needs libipt, which Debian has only for x86"
	exit 0
fi

# record_traces patching|quiet: leaves PMU.data, PMU.trace and PMU.ran for each of
# the architecture's PMUs, and qemu-trace's counts in "counts".
record_traces() {
	local selftests=$tree/tools/testing/selftests/kernel_text options=() kallsyms

	ccache gcc -O2 -Wall -Wextra -Werror -o qemu-trace "$top"/tests/tools/qemu-trace/*.c \
		-lcapstone -lipt
	guest_cc -shared -fPIC -o fake-trace-pmu.so "$top/tests/tools/fake-trace-pmu.c"
	guest_cc -D_GNU_SOURCE -Wno-unused-parameter -I "$selftests" -o trace-workload \
		"$top/tests/tools/trace-workload.c" "$selftests"/lib/{bpf,kernel,system}.c

	# perf looks for Intel PT only on Intel's CPUs, and needs a stable TSC for its time.
	[ "$arch" = arm64 ] || options=(--qemu '-cpu max,vendor=GenuineIntel' --append tsc=reliable)
	mkfifo qmp.in qmp.out
	{
		"$top/scripts/vm" --arch "$arch" --icount "${options[@]}" \
			--qemu "-seed 1 -qmp pipe:qmp -D qemu.log" -- \
			env top="$top" arch="$arch" flavour=kernel "$top/tests/guest/hardware-trace" "$1" \
			<>qmp.out 1<>qmp.in
	} 2>&1

	kallsyms=(*.data/kcore_dir/kallsyms)
	./qemu-trace qemu.log "${kallsyms[0]}" ./*.data/data >counts
	rm qemu.log qmp.in qmp.out
}

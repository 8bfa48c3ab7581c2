# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# The start of every benchmark that counts a guest's instructions.
# shellcheck source=scripts/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../scripts/lib.sh"

use_arch "${1:-}"
declare -A result

# use_kernels FLAVOUR...: builds them, and sets $kernels to them and $columns to their titles.
use_kernels() {
	local flavour

	[ -z "${BENCH_PAIR:-}" ] || set -- stock kernel
	kernels=("$@") columns=()
	for flavour; do
		"$top/scripts/kernel" "$arch" "$flavour"
		case $flavour in
		stock | peer | mainline)
			columns+=("stock $(cut -d. -f1,2 "$build/$arch/$flavour/include/config/kernel.release")") ;;
		kernel) columns+=(ktext) ;;
		*) columns+=("$flavour") ;;
		esac
	done
}

# prepare_bench FLAVOUR: puts the modules and tools in build/ARCH/FLAVOUR-bench.
prepare_bench() {
	local out=$build/$arch/$1-bench

	mkdir -p "$out"
	cp -pu "$top"/bench/modules/* "$out"
	# Later kernels need O= too.
	step "build $arch $1 benchmarks" make -C "$build/$arch/$1" -j"$jobs" O="$build/$arch/$1" \
		M="$out" modules
	# Only some kernels would parse it, at a cost that is not the series'.
	"$triplet-objcopy" -g --remove-section=.BTF "$out/plain.ko"
	guest_cc -o "$out/count" "$top/bench/tools/count.c"
	guest_cc_with_libbpf "$out/bpf-attach" "$top/tests/tools/bpf-attach.c"
	guest_cc_with_libbpf "$out/one-by-one" "$top/bench/tools/one-by-one.c"
}

# measure FLAVOUR SCRIPT [ARG...]: runs bench/guest/SCRIPT, whose lines "KEY VALUE"
# become result[FLAVOUR/KEY]. $machine has options for scripts/vm in place of --icount.
# With $skip_idle the guest's clock jumps over idle time, which is quicker but suits only
# figures that include no wait for the host's files.
measure() {
	local output key value options

	read -ra options <<<"${machine:---icount}"
	prepare_bench "$1"
	say "==> measure $arch $1"
	output=$(cd "$build/$arch/$1-bench" && "$top/scripts/vm" --arch "$arch" --flavour "$1" \
		"${options[@]}" --qemu "-seed ${seed:-1}${skip_idle:+ -icount sleep=off}" -- \
		"$top/bench/guest/$2" "${@:3}")
	measured=()
	while read -r key value; do
		result[$1/$key]=$value
		measured+=("$1/$key")
	done <<<"$output"
}

# The same, for figures that vary with the state of the allocators or the scheduler: each
# is the mean of five boots.
measure_mean() {
	local seed key
	local -A total

	for seed in 1 2 3 4 5; do
		measure "$@"
		for key in "${measured[@]}"; do
			total[$key]=$((${total[$key]:-0} + ${result[$key]}))
			result[$key]=$((${total[$key]} / seed))
		done
	done
}

# row TITLE KEY FLAVOUR...: "-" is what that kernel cannot do.
row() {
	local flavour

	printf '%-52s' "$1"
	for flavour in "${@:3}"; do
		printf '%13s' "${result[$flavour/$2]:--}"
	done
	echo
}

# heading TITLE COLUMN...
heading() {
	printf '\n%-52s' "$1"
	printf '%13s' "${@:2}"
	echo
}

# ratio TITLE A B
ratio() {
	awk -v title="$1" -v a="$2" -v b="$3" 'BEGIN { printf "%-52s%13.4f\n", title, a / b }'
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# The start of every benchmark that times perf on the host, beside the base tree's
# perf built the same way. It runs in a directory that is removed afterwards.
# shellcheck source=scripts/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../scripts/lib.sh"

use_arch "${1:-}"
"$top/scripts/rootfs" "$host_arch"
"$top/scripts/perf" "$host_arch"
"$top/scripts/perf" "$host_arch" stock
ours=$build/$host_arch/perf stock=$build/$host_arch/perf-base

work=$build/$arch/bench/$(basename "$0" .bench)
rm -rf "$work"
mkdir -p "$work"
cd "$work" || exit
trap 'rm -rf "$work"' EXIT
ccache gcc -O2 -o rusage "$top/tests/tools/rusage.c"

declare -A ms mb

usage_of() {
	HOME=$work PERF_CONFIG=/dev/null ./rusage "$@"
}

# measure NAME COMMAND...: keeps the least time, and the most memory, of all its runs.
measure() {
	local result time memory

	result=$(usage_of "${@:2}")
	read -r time memory <<<"$result"
	((${ms[$1]:-time} < time)) || ms[$1]=$time
	((${mb[$1]:-0} > memory)) || mb[$1]=$memory
}

# compare JOB ROUNDS ARG...: sets the means for stock-JOB and ours-JOB. The two share
# one CPU at the same time, so that whatever else the machine does slows both alike.
compare() {
	local cpu name round

	cpu=$(taskset -cp $$ | sed 's/.*: //; s/[-,].*//')
	for ((round = 0; round < $2; round++)); do
		usage_of taskset -c "$cpu" "$stock" "${@:3}" >>"stock-$1" &
		usage_of taskset -c "$cpu" "$ours" "${@:3}" >>"ours-$1"
		wait $!
	done
	for name in {stock,ours}-"$1"; do
		read -r "ms[$name]" "mb[$name]" < <(
			awk '{ ms += $1; mb += $2 } END { printf "%d %d\n", ms / NR, mb / NR }' "$name")
	done
}

# row LABEL NAME BASE TARGET
row() {
	awk -v label="$1" -v ms="${ms[$2]}" -v mb="${mb[$2]}" -v base="${ms[$3]}" -v target="$4" \
		'BEGIN { printf "%-44s %7d %6d %6.2f  %s\n", label, ms, mb, ms / base, target }'
}

heading() {
	printf '%-44s %7s %6s %6s  %s\n' "$arch recordings" 'CPU ms' MB ratio target
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The start of the suites that read recordings on the host.
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

"$top/scripts/rootfs" "$host_arch"
host_perf=$build/$host_arch/perf
if [ "$flavour" = stock ]; then
	host_perf+=-base
	"$top/scripts/perf" "$host_arch" stock
else
	"$top/scripts/perf" "$host_arch"
fi

# With nothing of the user's: no configuration, and no cache of build IDs.
perf() {
	HOME=$work PERF_CONFIG=/dev/null PERF_PAGER=cat "$host_perf" "$@"
}

# Likewise Debian's, which scripts/tools fetches.
debian_perf() {
	HOME=$work PERF_CONFIG=/dev/null host_tool stock-perf perf "$@"
}

# Compiles tests/tools/NAME.c for the host, into the suite's directory.
build_host_tool() {
	ccache gcc -O2 -Wall -Wextra -Werror -o "$1" "$top/tests/tools/$1.c"
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Drives bench/modules/many_probes.c, for a test and a benchmark.

probes=/sys/kernel/debug/many_probes

# add_probes KIND COUNT: the first that the kernel accepts, from the file "sites".
add_probes() {
	local site left=$2

	grep "^$1 " sites | cut -d' ' -f2- >/tmp/candidates
	while ((left)) && read -r site; do
		if echo "$site" 2>/dev/null >&3; then left=$((left - 1)); fi
	done </tmp/candidates 3>$probes
	((!left))
}

# A probe is listed as optimized from when it is queued.
wait_for_jumps() {
	local deadline=$((SECONDS + 600))

	until [ "$(grep -c ' jump ' $probes)" = "$(grep -c OPTIMIZED /sys/kernel/debug/kprobes/list)" ]; do
		((SECONDS < deadline)) || return
		sleep 0.5
	done
}

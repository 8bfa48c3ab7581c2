# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The start of the suites that compare what tests/guest/upstream leaves on stock and patched.
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# Prints "passed / failed / skipped".
totals() {
	awk -F'\t' '{ n[$2]++ } END { printf "%d / %d / %d", n["pass"], n["fail"], n["skip"] }' "$1"
}

# Several cases may have one name, so names are numbered.
none_is_worse() {
	echo "$1: stock $(totals "stock-$1.results"), ktext $(totals "kernel-$1.results")" \
		"(passed / failed / skipped)"
	grep -q 'pass$' "stock-$1.results"
	awk -F'\t' '{ result[FILENAME ~ /^stock/, $1, ++seen[FILENAME, $1]] = $2
		cases[$1, seen[FILENAME, $1]] = $1 }
	END {
		for (key in cases) {
			stock = result[1, key]; ours = result[0, key]
			if (stock == ours)
				continue
			printf "%s: %s on stock, %s here\n", cases[key], stock ? stock : "absent",
				ours ? ours : "absent"
			worse = worse || stock == "pass" || ours == "fail" || !ours
		}
		exit worse
	}' "stock-$1.results" "kernel-$1.results"
}

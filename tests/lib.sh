# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The start of every suite. Its one argument is the architecture, and it runs in
# an empty directory that is kept for a look afterwards.
# shellcheck source=scripts/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../scripts/lib.sh"
# shellcheck source=tests/tap.sh
. "$top/tests/tap.sh"

use_arch "${1:-}"
# tests/slow/stock.test sets this, to see the same tests fail.
flavour=${TEST_FLAVOUR:-kernel}
work=$build/$arch/test/$(basename "$0" .test)-$flavour
rm -rf "$work"
mkdir -p "$work"
cd "$work" || exit

# guest [VM-OPTION...] -- SCRIPT [ARG...]: runs tests/guest/SCRIPT.
guest() {
	local options=()

	while [ "$1" != -- ]; do
		options+=("$1")
		shift
	done
	# Under emulation arm64's KASLR follows the seed, and QEMU can log what runs.
	# Races gain from KVM.
	[[ ${options[*]} == *--parallel* ]] || options+=(--emulate)
	# This seed puts arm64's modules out of branch range.
	"$top/scripts/vm" --arch "$arch" --flavour "$flavour" --qemu "-seed ${seed:-1}" "${options[@]}" \
		-- env top="$top" BASE="$BASE" build="$build" \
		arch="$arch" flavour="$flavour" "$top/tests/guest/$2" "${@:3}"
}

# host_tool DIRECTORY PROGRAM [ARG...]: runs what scripts/tools has fetched for guests, on the host.
host_tool() {
	local root=$build/$host_arch/$1

	"$(find "$root/" -name 'ld-linux-*' -type f)" \
		--library-path "$(printf '%s:' "$root"/{,usr/}lib/*-linux-gnu)" "$root/programs/$2" "${@:3}"
}

# Compiles tests/tools/NAME.c for the guest, into the suite's directory.
build_tool() {
	guest_cc -o "$1" "$top/tests/tools/$1.c"
}

# Puts Linux's own livepatch selftests in livepatch/, and their modules in test_modules/ of that.
build_livepatch_selftests() {
	local kernel=$build/$arch/$flavour

	rm -rf livepatch
	cp -r "$tree/tools/testing/selftests/livepatch" .
	if [ -d livepatch/test_modules ]; then
		make -sC "$kernel" -j"$jobs" M="$work/livepatch/test_modules" modules
		guest_cc -w -o livepatch/test_klp-call_getpid livepatch/test_klp-call_getpid.c
	else
		ln -s "$kernel/lib/livepatch" livepatch/test_modules
	fi
}

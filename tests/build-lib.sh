# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The start of the suites that only build.
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# build_check SOURCE OUTPUT ARCH TRIPLET [OPTION...]: links a small kernel, with OPTIONs off.
# The files in $more_config go on top of its configuration, and $target may name an image.
build_check() {
	local make=(make -sC "$1" O="$2" ARCH="$3" CROSS_COMPILE="$4-" CC="ccache $4-gcc" LOCALVERSION=)
	local option targets=("${target:-vmlinux}") own=$top/bases/$BASE/configs/build-check.config

	mkdir -p "$2"
	cat "$1"/kernel/configs/tiny-base.config "$top"/configs/{bare,build-check}.config \
		"${more_config[@]}" >"$2/wanted"
	[ ! -e "$own" ] || cat "$own" >>"$2/wanted"
	for option in "${@:5}"; do
		sed -i "s/^CONFIG_$option=.*/# CONFIG_$option is not set/" "$2/wanted"
	done
	"${make[@]}" KCONFIG_ALLCONFIG="$2/wanted" allnoconfig
	for option in "${@:5}"; do
		lacks "^CONFIG_$option=" "$2/.config"
	done
	! grep -q ^CONFIG_MODULES=y "$2/.config" || targets+=(modules)
	"${make[@]}" -j"$jobs" "${targets[@]}"
}

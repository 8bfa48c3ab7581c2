# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# The bases: the long-term kernels that the series applies to. Part of lib.sh.

# The release of Debian that has each one's source, configuration and perf.
declare -A debian_release_of=([6.1]=bookworm [6.12]=trixie)
default_base=6.1 newest_base=6.12

list_bases() {
	printf '%s\n' "${!debian_release_of[@]}" | sort -V
}

# build_of BASE: prints the directory of its output.
build_of() {
	if [ "$1" = "$default_base" ]; then echo "$builds"; else echo "$builds/$1"; fi
}

# Every script that runs after this works on that base too.
use_base() {
	[[ -n $1 && -v debian_release_of[$1] ]] ||
		die "unknown base '$1': use $(list_bases | paste -sd' ' | sed 's/ / or /')"
	export BASE=$1
	build=$(build_of "$BASE")
	tree=$build/linux
}

# on_base BASE COMMAND...: $LINUX is the source of one base only.
on_base() {
	if [ "$1" = "$BASE" ]; then "${@:2}"; else env -u LINUX BASE="$1" "${@:2}"; fi
}

# Prints the first two numbers of the version of a Linux tree, tarball or Debian package.
linux_version() {
	if [ -d "$1" ]; then
		[[ -f $1/Makefile && -f $1/Kbuild ]] || die "$1 is not a Linux source tree"
		cat "$1/Makefile"
	elif [ ! -f "$1" ]; then
		die "LINUX=$1: no such tree or tarball"
	elif [[ $1 == *.deb ]]; then
		dpkg-deb -f "$1" Package | sed -E 's/^linux-source-(.*)\.(.*)/VERSION = \1\nPATCHLEVEL = \2/'
	else
		tar -xOf "$1" --occurrence=1 --wildcards --no-wildcards-match-slash '*/Makefile' ||
			die "$1 is not a tarball of Linux that tar can read"
	fi | sed -nE 's/^(VERSION|PATCHLEVEL) = ([0-9]+).*/\2/p' | paste -sd.
}

# $BASE if there is one, or else the version of $LINUX.
choose_base() {
	local version=$default_base

	if [[ -z ${BASE:-} && ${LINUX:-debian} != debian ]]; then
		version=$(linux_version "$LINUX")
		[[ -n $version && -v debian_release_of[$version] ]] ||
			die "$LINUX is Linux ${version:-of no known version}; the series is for" \
				"$(list_bases | sed 's/$/.y/' | paste -sd' ' | sed 's/ / and /')"
	fi
	use_base "${BASE:-$version}"
}

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# Debian's packages, of any release and architecture, unpacked in the cache.
# shellcheck source=scripts/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# extract_packages RELEASE DIRECTORY PACKAGE...: with all that they depend on.
extract_packages() {
	local link

	# Extracting runs nothing from the packages, so it needs no root or emulator.
	mmdebstrap --variant=extract --mode=chrootless --skip=check/chrootless --verbose \
		--architectures="$deb_arch" --include="${*:3}" "$1" "$2"

	# The host follows links too, and there absolute ones lead astray.
	find "$2" -type l -lname '/*' | while read -r link; do
		ln -sfn "$(realpath -ms --relative-to="${link%/*}" "$2$(readlink "$link")")" "$link"
	done
}

# use_own_libraries DIRECTORY PLACE PROGRAM...: links each PROGRAM into DIRECTORY/programs, and
# makes it take its loader and libraries from DIRECTORY, which will be at PLACE when it runs.
use_own_libraries() {
	local dir=$1 place=$2 program loader

	loader=$(cd "$dir" && find . -name 'ld-linux-*' -type f -printf '%P\n')
	mkdir "$dir/programs"
	for program in "${@:3}"; do
		ln -sr "$program" "$dir/programs/${program##*/}"
		[[ ! -L $program && $(head -c4 "$program") == $'\x7fELF' ]] || continue
		# Unlike a RUNPATH, an RPATH holds for the libraries' libraries too.
		patchelf --set-interpreter "$place/$loader" --force-rpath \
			--set-rpath "$place/usr/lib/$triplet:$place/lib/$triplet" "$program"
	done
}

# cached_directory LINK TITLE FUNCTION [ARG...]: points LINK at a directory that FUNCTION has filled.
# FUNCTION gets the directory to fill, its final name and ARGs, and runs again when it changes.
cached_directory() {
	local dir

	dir=$cache/root/$3-$arch-$({ declare -f "$3" extract_packages use_own_libraries
		echo "$host_release" "${@:4}"; } | digest)
	lock "$dir"
	if [ ! -d "$dir" ]; then
		rm -rf "$dir.new"
		step "$2" "$3" "$dir.new" "$dir" "${@:4}"
		mv "$dir.new" "$dir"
	fi
	mkdir -p "${1%/*}"
	[ "$(readlink "$1")" = "$dir" ] || ln -sfn "$dir" "$1"
}

# debian_linux_source RELEASE VERSION: prints the path of a fresh download of that tarball.
debian_linux_source() {
	local dir=$cache/downloads/linux-$2

	use_arch "$host_arch"
	rm -rf "$dir"
	mkdir -p "$cache/downloads"
	step "download Linux $2" extract_packages "$1" "$dir" "linux-source-$2"
	echo "$dir/usr/src/linux-source-$2.tar.xz"
}

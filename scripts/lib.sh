# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Paths, messages and logged steps that every script shares.
set -euo pipefail
shopt -s inherit_errexit

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
cache=${KTEXT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ktext}
jobs=${JOBS:-$(nproc)}
host_arch=$(uname -m | sed s/aarch64/arm64/)
host_release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
# The release of Debian that perf is built for. Only packages may be for another.
target_release=${KTEXT_TARGET_RELEASE:-$host_release}

# Our own make's variables must not leak into the kernel's.
unset MAKEFLAGS MFLAGS MAKELEVEL MAKEOVERRIDES ARCH CONFIG PREFIX

export CCACHE_DIR=${CCACHE_DIR:-$cache/ccache}
# Sources are named by absolute path, so output directories can share objects.
export CCACHE_NOHASHDIR=1

say() {
	printf '%s\n' "$*" >&2
}

# die LINE...
die() {
	say "error: $1"
	shift
	[ $# -eq 0 ] || printf '  %s\n' "$@" >&2
	exit 1
}

digest() {
	sha256sum | cut -c1-16
}

# kbuild cannot work in a path with a space, or with what else make and sh give a meaning.
suits_kbuild() {
	[[ $1 != *[[:space:]:,=%\#\$\&\;\(\)\'\"]* ]]
}

suits_kbuild "$cache" ||
	die "kbuild cannot use the path of the cache, $cache" \
		"set KTEXT_CACHE to one without spaces or any of :,=%#\$&;()'\""

# The output for all bases. $build is that of one.
builds=$top/build
if ! suits_kbuild "$top"; then
	[[ -L $builds || ! -e $builds ]] ||
		die "kbuild cannot use the path $builds" "move it away, and the cache will be used instead"
	[ -L "$builds" ] || ln -s "$cache/builds/$(digest <<<"$top")" "$builds"
fi
if [ -L "$builds" ]; then
	builds=$(readlink -m "$builds")
	mkdir -p "$builds"
fi
PATH=$builds/qemu/programs:$PATH
# That QEMU would look for its firmware among the host's files.
qemu_x86=(qemu-system-x86_64 -M q35 -L "$builds/qemu/usr/share/qemu"
	-L "$builds/qemu/usr/share/seabios")

# shellcheck source=scripts/bases.sh
. "$top/scripts/bases.sh"
choose_base

# Sets the names that Debian, the toolchain and kbuild have for an architecture.
use_arch() {
	arch=$1
	case $arch in
	arm64) deb_arch=arm64 triplet=aarch64-linux-gnu image=arch/arm64/boot/Image ;;
	x86_64) deb_arch=amd64 triplet=x86_64-linux-gnu image=arch/x86/boot/bzImage ;;
	*) die "unknown architecture '$arch': use arm64 or x86_64" ;;
	esac
	userspace=$build/$arch
	[ "$target_release" = "$host_release" ] || userspace+=/$target_release
	root=$userspace/root
}

# A guest's root may do to shared files only what QEMU may, and perf reads only files that
# root owns. So an ordinary user's QEMU runs in a namespace where that user is root.
need_user_namespace() {
	((EUID == 0)) || unshare --map-root-user true ||
		die "guests need a user namespace, and this user may not create one" \
			"as root, run: sysctl kernel.unprivileged_userns_clone=1" \
			"in a chroot or a container that forbids them, run this as root"
}

# Holds a lock on PATH until the script exits.
lock() {
	mkdir -p "$(dirname "$1")"
	exec {lock_fd}>"$1.lock"
	flock -n "$lock_fd" && return
	say "waiting for another job that uses $1"
	flock "$lock_fd"
}

# Replaces FILE with standard input, keeping its mtime if nothing changed.
update_file() {
	cat >"$1.new"
	if cmp -s "$1.new" "$1"; then rm "$1.new"; else mv "$1.new" "$1"; fi
}

show_progress() {
	local title=$1 log=$2 start=$SECONDS

	while sleep 1 && kill -0 $$ 2>/dev/null; do
		(((SECONDS - start) % 20)) ||
			say "    $title, $((SECONDS - start))s: $(tail -n1 "$log" | cut -c1-70)"
	done
}

# step TITLE COMMAND...: runs a long command with a log and signs of life.
step() {
	local title=$1 log status start=$SECONDS ticker

	shift
	log=$build/logs/${title//[^A-Za-z0-9_.]/-}.log
	mkdir -p "$build/logs"
	say "==> $title"
	: >"$log"
	show_progress "$title" "$log" >/dev/null &
	ticker=$!
	# Not "|| status=$?": that would switch errexit off inside COMMAND.
	set +e
	(set -e; "$@") >>"$log" 2>&1 </dev/null
	status=$?
	set -e
	kill "$ticker" 2>/dev/null || true
	if [ $status -ne 0 ]; then
		grep -E -m8 -A3 '(^|[ :])(error|Error|ERROR|fatal)\b|undefined reference|^E: |\*\*\*' \
			"$log" >&2 || tail -n15 "$log" >&2
		die "$title failed" "full log: $log"
	fi
	((SECONDS - start < 20)) || say "    $title: done in $((SECONDS - start))s"
}

# build_step OUTPUT TITLE COMMAND...: a step that leaves the time at which it began, if it succeeds.
build_step() {
	rm -f "$1/.built"
	touch "$1/.building"
	step "${@:2}"
	mv "$1/.building" "$1/.built"
}

# is_built OUTPUT [FILE...]: whether no source, and no FILE, has changed since its build_step.
is_built() {
	local sources=("$top"/{bases/"$BASE",configs,patches,src}
		"$top"/scripts/{config,debian.sh,kernel,perf,rootfs,tools} "$tree" "${@:2}")

	[[ -f $1/.built &&
		-z $(find "${sources[@]}" -name .git -prune -o -newer "$1/.built" -print -quit 2>/dev/null) ]]
}

# The compiler for programs that run in a guest.
guest_cc() {
	ccache "$triplet-gcc" --sysroot="$(readlink -f "$root")" -O2 -Wall -Wextra -Werror "$@"
}

# guest_cc_with_libbpf PROGRAM SOURCE: with the base tree's libbpf, which perf's build leaves.
guest_cc_with_libbpf() {
	local libbpf=$build/$arch/perf-objects/libbpf

	guest_cc -Wno-missing-field-initializers -I "$libbpf/include" -o "$1" "$2" \
		"$libbpf/libbpf.a" -lelf -lz
}

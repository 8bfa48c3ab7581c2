# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# What scripts/tree, scripts/refresh and scripts/series know about the series.
# shellcheck source=scripts/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# Three refs in the working tree say where it stands:
#   refs/ktext/base    stock Linux
#   refs/ktext/synced  HEAD when the tree and the repository last agreed
#   refs/ktext/inputs  a blob: inputs_digest at that time
author_name="The ktext project"
author_email=ktext@ktext.invalid
series=bases/$BASE/series

tree_git() {
	git -C "$tree" "$@"
}

# Prints the patch names in the series.
list_patches() {
	tr '\r' '\n' <"$top/$series" |
		sed -E '1s/^\xef\xbb\xbf//; s/(^|[[:space:]])#.*//; s/^[[:space:]]+|[[:space:]]+$//g; /^$/d' |
		awk 1
}

# shared_or_own DIRECTORY NAME: prints where the repository keeps a patch or an added file.
# A base's own takes the place of the one that the bases share.
shared_or_own() {
	if [ -e "$top/bases/$BASE/$1/$2" ]; then echo "bases/$BASE/$1/$2"; else echo "$1/$2"; fi
}

# Prints a file of the repository, with the line ends of the kernel.
read_text() {
	sed '1s/^\xef\xbb\xbf//; s/\r$//' "$top/$1"
}

read_patch() {
	read_text "$(shared_or_own patches "$1")"
}

# list_files Adds|Removes PATCH: prints the files that a patch names below its "---".
list_files() {
	read_patch "$2" | sed -n "/^diff --git /,\$d; /^---\$/,\$s/^$1: *//p"
}

check_inputs() {
	local patch file

	while read -r patch; do
		[ -f "$top/$(shared_or_own patches "$patch")" ] ||
			die "$series names $patch, which does not exist"
		while read -r file; do
			[ -f "$top/$(shared_or_own src "$file")" ] ||
				die "$(shared_or_own patches "$patch") adds $file, which is not in src/"
		done < <(list_files Adds "$patch")
	done < <(list_patches)
}

# Prints the files that the series adds, by their paths in the kernel's tree.
list_added_files() {
	local patch

	while read -r patch; do
		list_files Adds "$patch"
	done < <(list_patches)
}

# Prints every repository file that goes into the tree.
list_inputs() {
	local name

	list_patches | while read -r name; do shared_or_own patches "$name"; done
	list_added_files | while read -r name; do shared_or_own src "$name"; done
}

inputs_digest() {
	local files

	mapfile -t files < <(list_inputs)
	[ ${#files[@]} -eq 0 ] || (cd "$top" && sha256sum -- "${files[@]}" && find "${files[@]}" -executable) |
		digest
}

repository_changed() {
	[ "$(inputs_digest)" != "$(tree_git cat-file blob refs/ktext/inputs)" ]
}

tree_has_new_commits() {
	[ "$(tree_git rev-parse HEAD)" != "$(tree_git rev-parse refs/ktext/synced)" ]
}

mark_synced() {
	tree_git update-ref refs/ktext/synced HEAD
	tree_git update-ref refs/ktext/inputs "$(inputs_digest | tree_git hash-object -w --stdin)"
}

refuse_unfinished_git_work() {
	local state

	for state in rebase-merge rebase-apply MERGE_HEAD CHERRY_PICK_HEAD; do
		[ ! -e "$tree/.git/$state" ] ||
			die "a rebase, merge or am is under way in $tree: finish or abort it first"
	done
}

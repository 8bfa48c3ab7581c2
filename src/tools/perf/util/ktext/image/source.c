// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "build-id.h"
#include "debug.h"
#include "ktext/image/kcore.h"
#include "ktext/image/lines.h"
#include "ktext/image/source.h"
#include "ktext/image/vmlinux.h"
#include "symbol.h"

const char *text_byte__caveat(enum text_byte state)
{
	static const char * const caveats[TEXT_BYTE_RECORDED + 1] = {
		[TEXT_BYTE_UNKNOWN] =
			"some bytes were not recorded: use perf record --kcore, or give --vmlinux",
		[TEXT_BYTE_DOUBTFUL] =
			"some bytes lie in a gap of the recording and may be wrong: see perf text verify",
		[TEXT_BYTE_VMLINUX] =
			"some bytes are only vmlinux's, without what was patched at boot or before the recording: use perf record --kcore",
		[TEXT_BYTE_TODAY] =
			"some bytes are only today's, from /proc/kcore, and may have changed since: use perf record --kcore",
	};

	return caveats[state];
}

void text_source__read_boot_id(char *buf, size_t size)
{
	FILE *fp = fopen("/proc/sys/kernel/random/boot_id", "r");

	if (!fp || !fgets(buf, size, fp))
		*buf = '\0';
	buf[strcspn(buf, "\n")] = '\0';
	if (fp)
		fclose(fp);
}

int text_source__load_kcore_dir(struct text_source *source)
{
	struct text_snapshot *first = &source->text->history.first;
	struct text_kcore *kcore;
	char path[PATH_MAX];
	int err;

	if (!source->text->wants_kcore_dir)
		return 0;
	source->text->wants_kcore_dir = false;

	/* perf inject leaves it behind if it writes to a pipe. */
	if (!source->data_path)
		return 0;

	scnprintf(path, sizeof(path), "%s/kcore_dir/kcore", source->data_path);
	kcore = text_kcore__open(path);
	err = kcore ? text_kcore__load(kcore, first) : -errno;
	text_kcore__close(kcore);

	first->whole = !err;
	if (!err || err == -ENOTDIR)
		return 0;

	text_snapshot__exit(first);
	pr_err("Cannot read the first snapshot, %s: %s\n", path,
	       err == -ENODATA || err == -ENOEXEC ? "it is truncated or corrupt" : strerror(-err));
	return err;
}

static struct text_vmlinux *search_vmlinux(struct kernel_text *text)
{
	struct text_vmlinux *vmlinux = NULL;
	char link[PATH_MAX], path[PATH_MAX];
	const char *why;
	int i;

	if (!*text->info.build_id || symbol_conf.ignore_vmlinux)
		return NULL;

	if (build_id_cache__linkname(text->info.build_id, link, sizeof(link))) {
		scnprintf(path, sizeof(path), "%s/elf", link);
		vmlinux = text_vmlinux__open(path, text, &why);
	}
	for (i = 0; !vmlinux && i < vmlinux_path__nr_entries; i++) {
		symbol__join_symfs(path, vmlinux_path[i]);
		vmlinux = text_vmlinux__open(path, text, &why);
	}
	return vmlinux;
}

struct text_vmlinux *text_source__vmlinux(struct text_source *source, const char **why)
{
	if (!source->tried_vmlinux && symbol_conf.vmlinux_name)
		source->vmlinux = text_vmlinux__open(symbol_conf.vmlinux_name, source->text,
						     &source->vmlinux_error);
	else if (!source->tried_vmlinux)
		source->vmlinux = search_vmlinux(source->text);

	source->tried_vmlinux = true;
	if (why)
		*why = source->vmlinux_error;
	return source->vmlinux;
}

static struct text_kcore *today(struct text_source *source)
{
	char boot_id[sizeof(source->text->info.boot_id)];

	if (!source->tried_today) {
		text_source__read_boot_id(boot_id, sizeof(boot_id));
		if (*boot_id && !strcmp(boot_id, source->text->info.boot_id))
			source->today = text_kcore__open("/proc/kcore");
	}
	source->tried_today = true;
	return source->today;
}

static bool read_vmlinux(struct text_source *source, u64 addr, size_t len, u8 *buf)
{
	struct text_vmlinux *vmlinux = text_source__vmlinux(source, NULL);
	size_t there = 0;
	const u8 *bytes = vmlinux ? text_vmlinux__at(vmlinux, addr, true, &there) : NULL;

	if (there < len)
		return false;
	memcpy(buf, bytes, len);
	return true;
}

static bool read_today(struct text_source *source, const struct text_sym *sym, u64 addr,
		       size_t len, u8 *buf)
{
	if (sym->until != TEXT_FOREVER || !today(source) ||
	    text_kcore__read(source->today, addr, buf, len))
		return false;

	/* Freed memory reads as zeroes. */
	return !text_sym__is_dynamic(sym) || len < 8 || *buf || memcmp(buf, buf + 1, len - 1);
}

/* @len bytes of @sym. The user's choice comes first, and then what has seen more patches. */
static enum text_byte fall_back(struct text_source *source, const struct text_sym *sym, u64 addr,
				size_t len, u8 *buf)
{
	bool built = !text_sym__is_dynamic(sym);

	if (source->is_running)
		return read_today(source, sym, addr, len, buf) ? TEXT_BYTE_RECORDED :
								 TEXT_BYTE_UNKNOWN;
	if (built && symbol_conf.vmlinux_name && read_vmlinux(source, addr, len, buf))
		return TEXT_BYTE_VMLINUX;
	if (read_today(source, sym, addr, len, buf))
		return TEXT_BYTE_TODAY;
	if (built && read_vmlinux(source, addr, len, buf))
		return TEXT_BYTE_VMLINUX;
	return TEXT_BYTE_UNKNOWN;
}

static void fill_in(struct text_source *source, const struct text_sym *sym, u64 addr, size_t len,
		    u8 *buf, u8 *state)
{
	struct text_sym *linked;

	if (sym->kind == TEXT_KIND_ALIAS && strlen(sym->name) > strlen("__alias_")) {
		linked = text_symbols__find_fixed_by_name(&source->text->symbols,
							  sym->name + strlen("__alias_"));
		if (linked && linked->kind == TEXT_KIND_KERNEL) {
			addr += linked->start - sym->start;
			sym = linked;
		}
	}
	if (sym->kind != TEXT_KIND_DATA)
		memset(state, fall_back(source, sym, addr, len, buf), len);
}

int text_source__read(struct text_source *source, u64 time, u64 addr, size_t len, u8 *buf,
		      u8 *state)
{
	struct kernel_text *text = source->text;
	size_t i, n;
	int err;

	text_source__load_kcore_dir(source);
	err = text_history__read(&text->history, time, addr, len, buf, state);

	for (i = 0; i < len && !err; i += n) {
		const struct text_sym *sym = NULL;

		if (state[i] == TEXT_BYTE_UNKNOWN)
			sym = text_symbols__find(&text->symbols, time, addr + i);
		for (n = 1; sym && i + n < len && state[i + n] == TEXT_BYTE_UNKNOWN &&
			    addr + i + n - sym->start < sym->len; n++)
			;
		if (sym)
			fill_in(source, sym, addr + i, n, buf + i, state + i);
	}
	return err;
}

void text_source__exit(struct text_source *source)
{
	text_lines__exit(source);
	text_vmlinux__close(source->vmlinux);
	text_kcore__close(source->today);
}

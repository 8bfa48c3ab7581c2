// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "color.h"
#include "session.h"
#include "text-escape.h"
#include "text-print.h"
#include "text-vmlinux.h"
#include "time-utils.h"

#define BUFFER_SIZE	(2 * TEXT_ESCAPED_SIZE + 32)
#define X86_MAX_INSN	15

static char *next_buffer(void)
{
	static char buffers[8][BUFFER_SIZE];
	static unsigned int next;

	return buffers[next++ % ARRAY_SIZE(buffers)];
}

const char *text_print__time(u64 time)
{
	char *buf = next_buffer();

	if (time >= TEXT_NOW)
		return "the end";
	timestamp__scnprintf_nsec(time, buf, BUFFER_SIZE);
	return buf;
}

const char *text_print__name(const char *name)
{
	return text_escape(name, next_buffer(), TEXT_ESCAPED_SIZE);
}

const char *text_print__place(const struct text_sym *sym, u64 addr)
{
	char *buf = next_buffer();
	size_t n;

	if (!sym) {
		snprintf(buf, BUFFER_SIZE, "%#" PRIx64, addr);
		return buf;
	}

	n = strlen(text_escape(sym->name, buf, TEXT_ESCAPED_SIZE));
	if (addr != sym->start)
		n += sprintf(buf + n, "%c%#" PRIx64, addr < sym->start ? '-' : '+',
			     addr < sym->start ? sym->start - addr : addr - sym->start);
	if (sym->kind == TEXT_KIND_MODULE || (sym->kind == TEXT_KIND_JIT && *sym->owner))
		snprintf(buf + n, BUFFER_SIZE - n, " [%s]", text_print__name(sym->owner));
	return buf;
}

const char *text_print__hex(const u8 *bytes, size_t len, const char *separator)
{
	char *buf = next_buffer();
	size_t i, n = 0;

	*buf = '\0';
	for (i = 0; i < len; i++)
		n += scnprintf(buf + n, BUFFER_SIZE - n, "%s%02x", i ? separator : "", bytes[i]);
	return buf;
}

void text_json__string(const char *key, const char *value)
{
	printf(", \"%s\": ", key);
	if (value)
		text_escape__json(value, stdout);
	else
		printf("null");
}

void text_json__time(const char *key, u64 time)
{
	printf(", \"%s\": %s", key, time >= TEXT_NOW ? "null" : text_print__time(time));
}

void text_json__task(const struct text_task *task)
{
	printf(", \"pid\": %d, \"tid\": %d", task->pid, task->tid);
	text_json__string("comm", *task->comm ? task->comm : NULL);
}

void text_json__place(const struct text_sym *sym, u64 addr)
{
	printf(", \"address\": \"%#" PRIx64 "\"", addr);
	text_json__string("symbol", sym ? sym->name : NULL);
	if (sym)
		printf(", \"offset\": %" PRId64, (s64)(addr - sym->start));
	if (sym && *sym->owner)
		text_json__string("owner", sym->owner);
}

void text_json__open(size_t n, const char *key, const char *value)
{
	printf("%s\n  {\"%s\": ", n ? "," : "", key);
	text_escape__json(value, stdout);
}

int text_patch__read(struct text_patch *patch, struct text_source *source, u64 old_time,
		     u64 new_time, u64 addr, u32 len, bool context)
{
	u32 more = context && kernel_text__is_x86(source->text) ? X86_MAX_INSN - 1 : 0;
	int err;

	if (addr + len + more < addr)
		more = 0;
	err = text_view__read(&patch->old, source, old_time, addr, len + more) ?:
	      text_view__read(&patch->new, source, new_time, addr, len + more);
	patch->old.context = more;
	patch->new.context = more;
	return err;
}

int text_patches__disassemble(struct text_cmd *cmd, struct text_patch *patches, size_t nr)
{
	/* A patch is nothing but two views. */
	return nr ? text_views__disassemble((struct text_view *)patches, 2 * nr, &cmd->rec.text,
					    &cmd->objdump) : 0;
}

void text_patches__delete(struct text_patch *patches, size_t nr)
{
	while (nr--) {
		text_view__exit(&patches[nr].old);
		text_view__exit(&patches[nr].new);
	}
	free(patches);
}

static void print_side(struct text_cmd *cmd, const struct text_view *view, char sign,
		       const char *color)
{
	char buf[TEXT_ESCAPED_SIZE];
	size_t i;

	for (i = 0; i < view->nr_insns; i++) {
		color_fprintf(stdout, color, "    %c %s", sign,
			      text_insn__format(&view->insns[i], &cmd->rec.text, view->time, 0, buf,
						sizeof(buf)));
		putchar('\n');
	}
}

static void json_side(struct text_cmd *cmd, const struct text_view *view, const char *key)
{
	char buf[TEXT_ESCAPED_SIZE];
	size_t i;

	if (!view->len)
		return;

	printf(", \"%s_bytes\": \"", key);
	for (i = 0; i < view->len - view->context; i++)
		printf(view->state[i] < TEXT_BYTE_DOUBTFUL ? "??" : "%02x", view->bytes[i]);
	printf("\", \"%s\": [", key);
	for (i = 0; i < view->nr_insns; i++) {
		printf("%s", i ? ", " : "");
		text_escape__json(text_insn__format(&view->insns[i], &cmd->rec.text, view->time, 0,
						    buf, sizeof(buf)), stdout);
	}
	putchar(']');
}

static bool find_source(struct text_cmd *cmd, const struct text_view *view, char *buf, size_t size)
{
	struct text_vmlinux *vmlinux = text_source__vmlinux(&cmd->rec.source, NULL);
	const struct text_sym *sym;
	u64 addr;

	sym = text_site__symbol(&cmd->rec.text, view->time, view->addr, view->len - view->context);
	if (!sym)
		return false;

	/* GCC's lines for an arm64 function begin after the two instructions for ftrace. */
	addr = sym->start + (kernel_text__is_arm64(&cmd->rec.text) && sym->len > 8 ? 8 : 0);
	addr = max(addr, view->addr);
	if (sym->kind == TEXT_KIND_MODULE)
		return text_module_lines__find(&cmd->module_lines, &cmd->rec.session->machines.host,
					       sym, addr - sym->start, buf, size);
	return vmlinux && sym->kind == TEXT_KIND_KERNEL &&
	       text_vmlinux__srcline(vmlinux, addr, buf, size);
}

void text_patch__print(struct text_cmd *cmd, const struct text_patch *patch)
{
	char source[256];
	bool has_source = find_source(cmd, patch->new.len ? &patch->new : &patch->old, source,
				      sizeof(source));

	if (cmd->json) {
		if (has_source)
			text_json__string("source", source);
		json_side(cmd, &patch->old, "old");
		json_side(cmd, &patch->new, "new");
		return;
	}

	printf("%s%s\n", has_source ? "  " : "", has_source ? text_print__name(source) : "");
	print_side(cmd, &patch->old, '-', PERF_COLOR_RED);
	print_side(cmd, &patch->new, '+', PERF_COLOR_GREEN);
}

// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "color.h"
#include "ktext/cmd/cmd.h"
#include "ktext/image/lines.h"
#include "ktext/ktext.h"
#include "session.h"
#include "time-utils.h"

#define BUFFER_SIZE	(2 * TEXT_ESCAPED_SIZE + 32)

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

int text_patch__read(struct text_patch *patch, struct text_source *source, u64 old_time,
		     u64 new_time, u64 addr, u32 len, bool context)
{
	const struct text_arch *arch = text_arch(source->text);
	u32 more = context ? arch->max_insn_len - arch->insn_align : 0;
	int err;

	if (addr + len + more < addr)
		more = 0;
	err = text_view__read(&patch->old, source, old_time, addr, len + more) ?:
	      text_view__read(&patch->new, source, new_time, addr, len + more);
	patch->old.context = more;
	patch->new.context = more;
	return err;
}

int text_patch__disassemble(struct text_cmd *cmd, struct text_patch *patch)
{
	return text_view__disassemble(&patch->old, &cmd->rec->text, cmd->style) ?:
	       text_view__disassemble(&patch->new, &cmd->rec->text, cmd->style);
}

void text_patch__exit(struct text_patch *patch)
{
	text_view__exit(&patch->old);
	text_view__exit(&patch->new);
}

static void print_side(struct text_cmd *cmd, const struct text_view *view, char sign,
		       const char *color)
{
	char buf[TEXT_ESCAPED_SIZE];
	size_t i;

	for (i = 0; i < view->nr_insns; i++) {
		color_fprintf(stdout, color, "    %c %s", sign,
			      text_insn__format(&view->insns[i], &cmd->rec->text, view->time, 0,
						buf, sizeof(buf)));
		putchar('\n');
	}
}

static void json_side(struct text_cmd *cmd, const struct text_view *view, const char *bytes_key,
		      const char *key)
{
	char buf[TEXT_ESCAPED_SIZE], *hex = view->len ? calloc(view->len + 1, 2) : NULL;
	size_t i;

	if (!view->len)
		return;

	for (i = 0; hex && i < view->len - view->context; i++)
		sprintf(hex + 2 * i, view->state[i] < TEXT_BYTE_DOUBTFUL ? "??" : "%02x",
			view->bytes[i]);
	text_json__string(bytes_key, hex);
	free(hex);

	text_json__open_array(key);
	for (i = 0; i < view->nr_insns; i++)
		text_json__string(NULL, text_insn__format(&view->insns[i], &cmd->rec->text,
							  view->time, 0, buf, sizeof(buf)));
	text_json__close();
}

static bool find_source(struct text_cmd *cmd, const struct text_view *view, char *buf, size_t size)
{
	struct ktext *rec = cmd->rec;
	u32 first_line = text_arch(&rec->text)->first_line;
	const struct text_sym *sym = text_site__symbol(&rec->text, view->time, view->addr,
						       view->len - view->context);
	const char *path;
	int line;

	if (!sym)
		return false;
	if (sym->len <= first_line)
		first_line = 0;
	path = text_lines__find(&rec->source, sym, max(view->addr, sym->start + first_line), &line);
	if (path)
		scnprintf(buf, size, "%s:%d", basename(path), line);
	return path;
}

void text_patch__print(struct text_cmd *cmd, const struct text_patch *patch)
{
	char source[256];
	bool has_source = find_source(cmd, patch->new.len ? &patch->new : &patch->old, source,
				      sizeof(source));

	if (cmd->json) {
		if (has_source)
			text_json__string("source", source);
		json_side(cmd, &patch->old, "old_bytes", "old");
		json_side(cmd, &patch->new, "new_bytes", "new");
		return;
	}

	printf("%s%s\n", has_source ? "  " : "", has_source ? text_print__name(source) : "");
	print_side(cmd, &patch->old, '-', PERF_COLOR_RED);
	print_side(cmd, &patch->new, '+', PERF_COLOR_GREEN);
}

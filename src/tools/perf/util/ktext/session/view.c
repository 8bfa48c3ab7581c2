// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "ktext/arch/insn.h"
#include "ktext/disasm/disasm.h"
#include "ktext/ktext.h"
#include "ktext/session/view.h"

#define LITERAL_SIZE	8
#define BYTES_PER_LINE	8U

int text_view__read(struct text_view *view, struct text_source *source, u64 time, u64 addr, u32 len)
{
	*view = (struct text_view){ .time = time, .addr = addr, .len = len };
	view->bytes = calloc(2, len ?: 1);
	if (!view->bytes)
		return -ENOMEM;
	view->state = view->bytes + len;
	return text_source__read(source, time, addr, len, view->bytes, view->state);
}

static bool is_known(const struct text_view *view, u32 at, u32 len)
{
	if (at > view->len || len > view->len - at)
		return false;
	while (len--) {
		if (view->state[at++] < TEXT_BYTE_DOUBTFUL)
			return false;
	}
	return true;
}

static bool is_literal(struct kernel_text *text, const struct text_arch *arch,
		       const struct text_view *view, u32 at)
{
	return arch->is_literal && is_known(view, at, LITERAL_SIZE) &&
	       arch->is_literal(text, view->time, view->addr + at, text_le64(view->bytes + at),
				at + LITERAL_SIZE == view->len);
}

static bool has_literal(struct text_source *source, u64 time, u64 addr)
{
	struct text_view view;
	bool found;

	if (!text_site__literal_owner(source->text, time, addr))
		return false;
	found = !text_view__read(&view, source, time, addr, LITERAL_SIZE) &&
		is_literal(source->text, text_arch(source->text), &view, 0);
	text_view__exit(&view);
	return found;
}

int text_view__read_function(struct text_view *view, struct text_source *source, u64 time,
			     u64 addr, u32 len)
{
	u64 own = round_down(addr - LITERAL_SIZE, LITERAL_SIZE), end = addr + len;
	u64 next = round_down(end - LITERAL_SIZE, LITERAL_SIZE);

	if (next > addr && has_literal(source, time, next))
		end = next;
	if (has_literal(source, time, own))
		addr = own;
	return text_view__read(view, source, time, addr, end - addr);
}

void text_view__exit(struct text_view *view)
{
	while (view->nr_insns)
		free(view->insns[--view->nr_insns].text);
	free(view->insns);
	free(view->bytes);
	memset(view, 0, sizeof(*view));
}

u32 text_view__states(const struct text_view *view)
{
	u32 i, states = 0;

	for (i = 0; i < view->len - view->context; i++)
		states |= 1 << view->state[i];
	return states;
}

bool text_view__differs(const struct text_view *a, const struct text_view *b, u64 addr, u32 len)
{
	for (; len; len--, addr++) {
		u64 i = addr - a->addr, j = addr - b->addr;

		if (i < a->len && j < b->len && is_known(a, i, 1) && is_known(b, j, 1) &&
		    a->bytes[i] != b->bytes[j])
			return true;
	}
	return false;
}

static int add_insn(struct text_view *view, u64 addr, u32 len, const char *text, u64 target)
{
	struct text_insn *insn;

	if (addr - view->addr >= view->len - view->context)
		return 0;
	insn = text_append(view->insns, view->nr_insns);
	if (!insn)
		return -ENOMEM;
	*insn = (struct text_insn){ addr, len, text ? strdup(text) : NULL, target };
	return text && !insn->text ? -ENOMEM : 0;
}

static int add_bytes(struct text_view *view, u64 addr, u32 len)
{
	char text[128] = ".byte  ";
	u32 i, n = strlen(text);

	for (i = 0; i < len; i++)
		n += scnprintf(text + n, sizeof(text) - n, "%s0x%02x", i ? "," : "",
			       view->bytes[addr - view->addr + i]);
	return add_insn(view, addr, len, text, 0);
}

/* The length of the run of code, or of unknown bytes, at @at. */
static u32 run_len(struct kernel_text *text, const struct text_view *view, u32 at)
{
	const struct text_arch *arch = text_arch(text);
	u32 n = 1, misaligned = (view->addr + at) % arch->insn_align;
	bool known = is_known(view, at, 1);

	while (at + n < view->len && is_known(view, at + n, 1) == known &&
	       !is_literal(text, arch, view, at + n))
		n++;

	if (!known || n < arch->insn_align)
		return known && misaligned ? min(n, arch->insn_align - misaligned) : n;
	return misaligned ? arch->insn_align - misaligned : n - n % arch->insn_align;
}

static int add_code(struct text_view *view, const struct text_arch *arch, const char *style,
		    u64 addr, u32 len)
{
	struct text_disasm_result insn;
	int err = 0;

	for (; len && addr - view->addr < view->len - view->context && !err; len -= insn.len) {
		if (addr % arch->insn_align || len < arch->insn_align)
			return add_bytes(view, addr, len);
		err = text_disasm__insn(arch, style, addr, view->bytes + (addr - view->addr), len,
					&insn);
		if (err || insn.len > len)
			return err ?: add_bytes(view, addr, len);
		err = add_insn(view, addr, insn.len, insn.text, insn.target);
		addr += insn.len;
	}
	return err;
}

int text_view__disassemble(struct text_view *view, struct kernel_text *text, const char *style)
{
	const struct text_arch *arch = text_arch(text);
	int err = 0;
	u32 at, n;

	for (at = 0; at < view->len && !err; at += n) {
		if (is_literal(text, arch, view, at)) {
			n = LITERAL_SIZE;
			err = add_insn(view, view->addr + at, n, ".quad  ",
				       text_le64(view->bytes + at));
			continue;
		}

		n = run_len(text, view, at);
		if (!is_known(view, at, 1)) {
			err = add_insn(view, view->addr + at, n, NULL, 0);
		} else if (view->raw) {
			n = min(n, BYTES_PER_LINE);
			err = add_bytes(view, view->addr + at, n);
		} else {
			err = add_code(view, arch, style, view->addr + at, n);
		}
	}
	return err;
}

char *text_insn__format(const struct text_insn *insn, struct kernel_text *text, u64 time, u64 bias,
			char *buf, size_t size)
{
	char name[TEXT_ESCAPED_SIZE];

	if (!insn->text)
		scnprintf(buf, size, "(%u bytes not known)", insn->len);
	else if (!insn->target)
		scnprintf(buf, size, "%s", insn->text);
	else if (!strstarts(insn->text, "adrp") &&
		 kernel_text__name(text, time, insn->target, name, sizeof(name)))
		scnprintf(buf, size, "%s%" PRIx64 " <%s>", insn->text, insn->target - bias, name);
	else
		scnprintf(buf, size, "%s%" PRIx64, insn->text, insn->target - bias);
	return buf;
}

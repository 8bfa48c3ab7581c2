// SPDX-License-Identifier: GPL-2.0
/*
 * All pieces of code go to objdump in one flat file, so the branch targets that
 * it prints are offsets in that file. They are moved to where each piece was.
 */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <subcmd/run-command.h>

#include "../arch/common.h"
#include "debug.h"
#include "env.h"
#include "text-escape.h"
#include "text-view.h"

#define LITERAL_SIZE	8
#define BYTES_PER_LINE	8U
/* The file is said to lie here, so that no target wraps around. */
#define FILE_BASE	(1ULL << 40)
/* NOPs between pieces, to get back in step after one that ends in mid-instruction. */
#define X86_PADDING	15

struct piece {
	struct text_view *view;
	u64 offset, addr;
	u32 len;
};

struct batch {
	struct kernel_text *text;
	FILE *file;
	u64 size;
	struct piece *pieces;
	size_t nr_pieces;
};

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

static u64 literal_value(const struct text_view *view, u32 at)
{
	u64 value;

	memcpy(&value, view->bytes + at, sizeof(value));
	return value;
}

static bool is_literal(struct kernel_text *text, const struct text_view *view, u32 at)
{
	u64 addr = view->addr + at;
	const struct text_sym *sym;

	/* A kernel pointer, perhaps tagged. No arm64 instruction looks like its upper half. */
	if (kernel_text__is_arm64(text))
		return addr % LITERAL_SIZE == 0 && is_known(view, at, LITERAL_SIZE) &&
		       (literal_value(view, at) >> 48 & 0xf0ff) == 0xf0ff;

	/* An x86 ftrace trampoline ends in a pointer to its ops. */
	if (at + LITERAL_SIZE != view->len || !is_known(view, at, LITERAL_SIZE))
		return false;
	sym = text_symbols__find(&text->symbols, view->time, addr);
	return sym && sym->kind == TEXT_KIND_FTRACE && addr + LITERAL_SIZE == sym->start + sym->len;
}

static bool has_literal(struct text_source *source, u64 time, u64 addr)
{
	struct text_view view;
	bool found;

	if (!kernel_text__literal_owner(source->text, time, addr))
		return false;
	found = !text_view__read(&view, source, time, addr, LITERAL_SIZE) &&
		is_literal(source->text, &view, 0);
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

static int add_piece(struct batch *batch, struct text_view *view, u32 at, u32 len)
{
	bool arm64 = kernel_text__is_arm64(batch->text);
	u32 i, padding = arm64 ? 0 : X86_PADDING;
	struct piece *piece;

	if (arm64 && ((view->addr + at) % 4 || len < 4))
		return add_bytes(view, view->addr + at, len);

	piece = text_append(batch->pieces, batch->nr_pieces);
	if (!piece)
		return -ENOMEM;
	*piece = (struct piece){ view, batch->size, view->addr + at, len };

	fwrite(view->bytes + at, 1, len, batch->file);
	for (i = 0; i < padding; i++)
		fputc(0x90, batch->file);
	batch->size += len + padding;
	return 0;
}

/* The length of the run of code, or of unknown bytes, at @at. On arm64 code comes in words. */
static u32 run_len(struct kernel_text *text, const struct text_view *view, u32 at)
{
	bool known = is_known(view, at, 1);
	u32 n = 1, misaligned = (view->addr + at) % 4;

	while (at + n < view->len && is_known(view, at + n, 1) == known &&
	       !is_literal(text, view, at + n))
		n++;

	if (!known || !kernel_text__is_arm64(text))
		return n;
	return misaligned ? min(n, 4 - misaligned) : n < 4 ? n : round_down(n, 4);
}

static int add_view(struct batch *batch, struct text_view *view)
{
	int err = 0;
	u32 at, n;

	for (at = 0; at < view->len && !err; at += n) {
		if (is_literal(batch->text, view, at)) {
			n = LITERAL_SIZE;
			err = add_insn(view, view->addr + at, n, ".quad  ",
				       literal_value(view, at));
			continue;
		}

		n = run_len(batch->text, view, at);
		if (!is_known(view, at, 1)) {
			err = add_insn(view, view->addr + at, n, NULL, 0);
		} else if (view->raw) {
			n = min(n, BYTES_PER_LINE);
			err = add_bytes(view, view->addr + at, n);
		} else {
			err = add_piece(batch, view, at, n);
		}
	}
	return err;
}

/* Pad the mnemonic, and leave single spaces elsewhere. */
static void tidy(const char *from, char *to, size_t size)
{
	size_t len = strcspn(from, " \t\n");
	size_t n = scnprintf(to, size, "%-6.*s", (int)len, from);

	for (from = skip_spaces(from + len); *from; from = skip_spaces(from + len)) {
		len = strcspn(from, " \t\n");
		/* arm64's comments only repeat the operands. */
		if (strstarts(from, "//") || *from == ';')
			break;
		n += scnprintf(to + n, size - n, " %.*s", (int)len, from);
	}
	strim(to);
}

/* The last operand, if it is an address that depends on where the instruction is. */
static char *find_target(char *text, bool arm64)
{
	char *last = strrchr(text, ' ');

	if (*text == '.' || !last || !strstarts(++last, "0x") ||
	    last[2 + strspn(last + 2, "0123456789abcdef")])
		return NULL;

	if (arm64 || last[-2] == '#' || *text == 'j' || strstr(text, " j") ||
	    strstr(text, "call") || strstarts(text, "loop") || strstarts(text, "xbegin"))
		return last;
	return NULL;
}

static int add_line(struct batch *batch, const struct piece *piece, u64 offset, u64 next,
		    char *text)
{
	u64 addr = piece->addr + (offset - piece->offset), end = piece->offset + piece->len;
	char *operand = find_target(text, kernel_text__is_arm64(batch->text));
	u64 target, mask = strstarts(text, "adrp") ? ~0xfffULL : ~0ULL;

	if (next > end)
		return add_bytes(piece->view, addr, end - offset);
	if (!operand)
		return add_insn(piece->view, addr, next - offset, text, 0);

	target = strtoull(operand, NULL, 16) - ((FILE_BASE + offset) & mask) + (addr & mask);
	*operand = '\0';
	return add_insn(piece->view, addr, next - offset, text, target);
}

/* An instruction's length is known once the next one has been read. */
static int parse_output(struct batch *batch, FILE *output)
{
	const struct piece *piece = batch->pieces, *end = piece + batch->nr_pieces;
	char line[512], text[256] = "";
	u64 offset = 0, next;
	bool more = true;
	int err = 0;

	while (more && !err) {
		char *rest = NULL;

		more = fgets(line, sizeof(line), output);
		next = more ? strtoull(line, &rest, 16) - FILE_BASE : batch->size;
		if (more && (!strstarts(rest, ":\t") || next >= batch->size || next < offset))
			continue;

		while (piece < end && offset >= piece->offset + piece->len)
			piece++;
		if (*text && piece < end && offset >= piece->offset)
			err = add_line(batch, piece, offset, next, text);

		offset = next;
		if (more)
			tidy(skip_spaces(rest + 1), text, sizeof(text));
	}
	return err ?: *text ? 0 : -ENODATA;
}

static int run_objdump(struct batch *batch, const char *file, const struct text_objdump *objdump)
{
	struct perf_env env = { .arch = batch->text->info.machine };
	char base[40];
	const char *found = NULL, *argv[] = {
		objdump->path, "-D", "-z", "--no-show-raw-insn", "-EL", "-b", "binary",
		"-m", kernel_text__is_arm64(batch->text) ? "aarch64" : "i386:x86-64", base, file,
		objdump->style ? "-M" : NULL, objdump->style, NULL,
	};
	struct child_process child = { .argv = argv, .out = -1, .no_stdin = 1 };
	FILE *output;
	int err;

	snprintf(base, sizeof(base), "--adjust-vma=%#llx", FILE_BASE);
	if (!argv[0] && perf_env__lookup_objdump(&env, &found))
		return -ENOENT;
	argv[0] = argv[0] ?: found ?: "objdump";

	fflush(NULL);
	err = start_command(&child) ? -ENOEXEC : 0;
	if (!err) {
		output = fdopen(child.out, "r");
		err = output ? parse_output(batch, output) : -errno;
		if (output)
			fclose(output);
		if (finish_command(&child))
			err = -ENOEXEC;
	}
	if (err)
		pr_err("Cannot disassemble %s code with %s: is it installed? See --objdump.\n",
		       env.arch, argv[0]);
	free((char *)found);
	return err;
}

static int cmp_insns(const void *a, const void *b)
{
	const struct text_insn *x = a, *y = b;

	return (x->addr > y->addr) - (x->addr < y->addr);
}

int text_views__disassemble(struct text_view *views, size_t nr, struct kernel_text *text,
			    const struct text_objdump *objdump)
{
	struct batch batch = { .text = text };
	char path[PATH_MAX];
	int fd, err = 0;
	size_t i;

	if (!kernel_text__is_arm64(text) && !kernel_text__is_x86(text)) {
		pr_err("Only arm64 and x86_64 kernel text can be disassembled from a recording\n");
		return -EOPNOTSUPP;
	}

	scnprintf(path, sizeof(path), "%s/perf-text-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	fd = mkstemp(path);
	batch.file = fd < 0 ? NULL : fdopen(fd, "w");
	for (i = 0; batch.file && i < nr && !err; i++)
		err = add_view(&batch, &views[i]);

	if (!batch.file || (ferror(batch.file) | fclose(batch.file))) {
		err = -errno;
		pr_err("Cannot write %s for objdump: %m\n", path);
	}
	if (!err && batch.nr_pieces)
		err = run_objdump(&batch, path, objdump);
	if (fd >= 0)
		unlink(path);
	free(batch.pieces);

	for (i = 0; i < nr; i++) {
		if (views[i].nr_insns)
			qsort(views[i].insns, views[i].nr_insns, sizeof(struct text_insn),
			      cmp_insns);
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

// SPDX-License-Identifier: GPL-2.0
/*
 * Move the instructions under an optimized probe to its slot, after the template.
 *
 *	at the probe		the site gets	the slot ends in
 *	CALL target		CALL slot	JMP target
 *	...; CALL target	JMP slot	...; PUSH next; JMP target
 *	...; JMP target		JMP slot	...; JMP target
 *	...; RET		JMP slot	...; RET, or JMP to the return thunk
 *	...; Jcc target; ...	JMP slot	...; Jcc target; ...; JMP next
 *
 * No callee returns to a slot, so it may sleep for as long as it likes, and it
 * sees its true caller. The first form keeps return prediction in step. The
 * second does not, any more than a call that is emulated under a trap.
 */
#include <linux/extable.h>
#include <linux/ftrace.h>
#include <linux/jump_label.h>
#include <linux/kprobes.h>
#include <linux/static_call.h>
#include <linux/text_base.h>

#include <asm/alternative.h>
#include <asm/nospec-branch.h>

#include "common.h"

#define PUSH32_INSN_OPCODE	0x68
#define PUSH32_INSN_SIZE	5
#define JCC32_INSN_SIZE		6

enum flow { FLOW_ON, FLOW_CALL, FLOW_JUMP, FLOW_JCC, FLOW_RETURN, FLOW_OTHER };

struct slot_writer {
	struct arch_optimized_insn *optinsn;
	/* The code is built in @buf, and will run at @real. */
	u8 *buf, *real;
	int len;
};

static enum flow flow_of(struct insn *insn)
{
	/* CPUs disagree on what an operand size prefix does to a branch. */
	bool plain = insn->opnd_bytes != 2;

	/* These have opcode maps of their own. */
	if (insn_is_avx(insn))
		return FLOW_ON;

	switch (insn->opcode.bytes[0]) {
	case 0x0f:
		if ((insn->opcode.bytes[1] & 0xf0) != 0x80)
			return FLOW_ON;
		fallthrough;
	case 0x70 ... 0x7f:
		return plain ? FLOW_JCC : FLOW_OTHER;
	case CALL_INSN_OPCODE:
		return plain ? FLOW_CALL : FLOW_OTHER;
	case JMP32_INSN_OPCODE:
	case JMP8_INSN_OPCODE:
		return plain ? FLOW_JUMP : FLOW_OTHER;
	case RET_INSN_OPCODE:
		return plain ? FLOW_RETURN : FLOW_OTHER;
	case 0xc2:		/* RET imm16, which no return thunk can do */
	case 0xca ... 0xcb:	/* far RET and IRET, often to the next instruction */
	case 0xcf:
	case 0xe0 ... 0xe3:	/* LOOP and JRCXZ, which have no long form */
		return FLOW_OTHER;
	case 0xff:
		/* How an indirect branch is mitigated depends on its address. */
		switch (X86_MODRM_REG(insn->modrm.value)) {
		case 2 ... 5:
			return FLOW_OTHER;
		}
	}
	return FLOW_ON;
}

static bool decode(struct insn *insn, u8 *buf, u8 *addr)
{
	unsigned long original = recover_probed_instruction(buf, (unsigned long)addr);

	return original && !insn_decode_kernel(insn, (void *)original);
}

static bool is_padding(struct insn *insn)
{
	u8 *opcode = insn->opcode.bytes;

	return opcode[0] == INT3_INSN_OPCODE || (opcode[0] == 0x90 && !insn->rex_prefix.nbytes) ||
	       (opcode[0] == 0x0f && opcode[1] == 0x1f);
}

/* Anything else after a JMP or RET is reached somehow, even if no branch to it was found. */
static bool only_padding(u8 *addr, u8 *end)
{
	u8 buf[MAX_INSN_SIZE];
	struct insn insn;

	for (; addr < end; addr += insn.length) {
		if (!decode(&insn, buf, addr) || !is_padding(&insn))
			return false;
	}
	return true;
}

/* These call over a speculation trap, only to fill the return predictor. */
static bool is_call_over_trap(struct insn *insn)
{
	return insn->immediate.value >= 0 && insn->immediate.value < MAX_INSN_SIZE;
}

static const char *check_reserved(u8 *first, u8 *last)
{
	if (ftrace_text_reserved(first, last))
		return "ftrace site in the window";
	if (alternatives_text_reserved(first, last))
		return "patched LOCK prefix in the window";
	if (jump_label_text_reserved(first, last))
		return "jump label in the window";
	if (static_call_text_reserved(first, last))
		return "static call in the window";
	return NULL;
}

/* Returns why the instructions in the five bytes at @site cannot be moved, or NULL. */
const char *optprobe_check_insns(u8 *site)
{
	u8 buf[MAX_INSN_SIZE], *addr, *end = site + JMP32_INSN_SIZE;
	struct insn insn;
	enum flow flow;

	for (addr = site; addr < end; addr += insn.length) {
		if (!decode(&insn, buf, addr))
			return "instruction cannot be moved";

		flow = flow_of(&insn);
		if (flow == FLOW_OTHER ||
		    (flow == FLOW_CALL && addr != site && is_call_over_trap(&insn)))
			return "indirect or special branch in the window";
		if (search_exception_tables((unsigned long)addr))
			return "instruction may fault";
		if (flow == FLOW_ON && !can_boost(&insn, addr))
			return "instruction cannot be moved";

		if (flow == FLOW_JUMP || flow == FLOW_RETURN) {
			addr += insn.length;
			if (!only_padding(addr, end))
				return "code after a jump in the window";
			break;
		}
	}
	return check_reserved(site, max(addr, end) - 1);
}

/* What is written next stands for the instruction at @offset from the probe. */
static void mark(struct slot_writer *w, int offset, int pushed)
{
	struct arch_optimized_insn *optinsn = w->optinsn;

	optinsn->origins[optinsn->nr_origins++] = (struct optprobe_origin) {
		.slot_offset = w->len, .site_offset = offset, .pushed = pushed,
	};
}

static void write_jump(struct slot_writer *w, void *target)
{
	synthesize_reljump(w->buf + w->len, w->real + w->len, target);
	w->len += JMP32_INSN_SIZE;
}

static void write_jcc(struct slot_writer *w, struct insn *insn, u8 *target)
{
	u8 *code = w->buf + w->len;

	w->len += JCC32_INSN_SIZE;
	code[0] = 0x0f;
	code[1] = 0x80 | (insn->opcode.bytes[insn->opcode.nbytes - 1] & 0xf);
	put_unaligned_le32(target - (w->real + w->len), code + 2);
}

/* All text is in the top 2 GiB, so the immediate extends to the address. */
static void write_push(struct slot_writer *w, u8 *addr)
{
	w->buf[w->len] = PUSH32_INSN_OPCODE;
	put_unaligned_le32((unsigned long)addr, w->buf + w->len + 1);
	w->len += PUSH32_INSN_SIZE;
}

/* With ITS, a RET that was safe where it stood may not be in the slot. */
static void write_return(struct slot_writer *w)
{
	if (cpu_wants_rethunk_at(w->real + w->len)) {
		write_jump(w, x86_return_thunk);
	} else {
		w->buf[w->len++] = RET_INSN_OPCODE;
		w->buf[w->len++] = INT3_INSN_OPCODE;
	}
}

/*
 * Writes the end of @op's slot, which will run at @real, to @buf. Returns its
 * length or an error. The site has passed optprobe_check_insns().
 */
int optprobe_move_insns(struct optimized_kprobe *op, u8 *buf, u8 *real)
{
	struct slot_writer w = { .optinsn = &op->optinsn, .buf = buf, .real = real };
	u8 copy[MAX_INSN_SIZE], *site = op->kp.addr, *next, *target;
	bool goes_on = true;
	struct insn insn;
	int offset;

	op->optinsn.nr_origins = 0;
	op->optinsn.called = false;

	for (offset = 0; goes_on && offset < JMP32_INSN_SIZE; offset += insn.length) {
		if (!__copy_instruction(copy, site + offset, real + w.len, &insn))
			return -EINVAL;
		next = site + offset + insn.length;
		target = next + insn.immediate.value;
		mark(&w, offset, 0);

		switch (flow_of(&insn)) {
		case FLOW_ON:
			memcpy(buf + w.len, copy, insn.length);
			w.len += insn.length;
			break;
		case FLOW_JCC:
			write_jcc(&w, &insn, target);
			break;
		case FLOW_CALL:
			if (next == site + CALL_INSN_SIZE) {
				op->optinsn.called = true;
			} else {
				write_push(&w, next);
				mark(&w, offset, sizeof(long));
			}
			fallthrough;
		case FLOW_JUMP:
			write_jump(&w, target);
			goes_on = false;
			break;
		case FLOW_RETURN:
			write_return(&w);
			goes_on = false;
			break;
		default:
			return -EINVAL;
		}
	}

	if (goes_on) {
		mark(&w, offset, 0);
		write_jump(&w, site + offset);
	}
	op->optinsn.size = max(offset, JMP32_INSN_SIZE);
	return w.len;
}

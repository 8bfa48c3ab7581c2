// SPDX-License-Identifier: GPL-2.0-only
/*
 * Write the code of a slot. What is relative to the PC is encoded again:
 *
 *	probed			in the slot
 *	------			-----------
 *	b target		b target
 *	bl target		adrp x30, next; add x30, x30, :lo12:next; b target
 *	blr xN			adrp x30, next; add x30, x30, :lo12:next; br xN
 *	br xN, ret xN		the same
 *	b.cond, cbz, tbz ...	the same, to 1f; b next; 1: b target
 *	adrp xN, page		adrp xN, page; b next
 *	adr xN, label		adrp xN, label; add xN, xN, :lo12:label; b next
 *	not relative		the same; b next
 *
 * The rest is simulated, as it is after a BRK: a load of a literal, BLR X30, and
 * whatever is out of the slot's reach.
 */
#include <linux/sizes.h>

#include <asm/insn.h>
#include <asm/patching.h>

#include "opt.h"

#define LR	AARCH64_INSN_REG_LR
#define SP	AARCH64_INSN_REG_SP

struct slot_writer {
	unsigned long start;
	unsigned int count;
	bool out_of_reach;
	struct {
		__le32 insns[OPTPROBE_LITERALS / AARCH64_INSN_SIZE];
		u64 literals[2];
	} code;
};

static unsigned long next_pc(const struct slot_writer *w)
{
	return w->start + w->count * AARCH64_INSN_SIZE;
}

static void emit(struct slot_writer *w, u32 insn)
{
	w->code.insns[w->count++] = cpu_to_le32(insn);
}

static bool reaches(struct slot_writer *w, long offset, long reach)
{
	w->out_of_reach |= offset < -reach || offset >= reach;
	return !w->out_of_reach;
}

static void emit_b(struct slot_writer *w, unsigned long target)
{
	if (reaches(w, target - next_pc(w), SZ_128M))
		emit(w, aarch64_insn_gen_branch_imm(next_pc(w), target,
						    AARCH64_INSN_BRANCH_NOLINK));
}

static void emit_adrp(struct slot_writer *w, enum aarch64_insn_register reg, unsigned long addr)
{
	addr = ALIGN_DOWN(addr, SZ_4K);
	if (reaches(w, addr - ALIGN_DOWN(next_pc(w), SZ_4K), SZ_4G))
		emit(w, aarch64_insn_gen_adr(next_pc(w), addr, reg, AARCH64_INSN_ADR_TYPE_ADRP));
}

static void emit_address(struct slot_writer *w, enum aarch64_insn_register reg, unsigned long addr)
{
	emit_adrp(w, reg, addr);
	emit(w, aarch64_insn_gen_add_sub_imm(reg, reg, addr % SZ_4K, AARCH64_INSN_VARIANT_64BIT,
					     AARCH64_INSN_ADSB_ADD));
}

static void emit_x0_x1(struct slot_writer *w, int offset, enum aarch64_insn_ldst_type type)
{
	emit(w, aarch64_insn_gen_load_store_pair(AARCH64_INSN_REG_0, AARCH64_INSN_REG_1, SP, offset,
						 AARCH64_INSN_VARIANT_64BIT, type));
}

static void emit_lr(struct slot_writer *w, enum aarch64_insn_ldst_type type)
{
	emit(w, aarch64_insn_gen_load_store_imm(LR, SP, offsetof(struct pt_regs, regs[30]),
						AARCH64_INSN_SIZE_64, type));
}

static void emit_handler_call(struct slot_writer *w)
{
	const int size = sizeof(struct pt_regs);

	emit_x0_x1(w, -size, AARCH64_INSN_LDST_STORE_PAIR_PRE_INDEX);
	emit_lr(w, AARCH64_INSN_LDST_STORE_IMM_OFFSET);
	emit_address(w, LR, (unsigned long)optprobe_trampoline);
	emit(w, aarch64_insn_gen_branch_reg(LR, AARCH64_INSN_BRANCH_LINK));
	emit_lr(w, AARCH64_INSN_LDST_LOAD_IMM_OFFSET);
	emit_x0_x1(w, size, AARCH64_INSN_LDST_LOAD_PAIR_POST_INDEX);
}

static bool is_conditional(u32 insn)
{
	return aarch64_insn_is_bcond(insn) || aarch64_insn_is_cbz(insn) ||
	       aarch64_insn_is_cbnz(insn) || aarch64_insn_is_tbz(insn) ||
	       aarch64_insn_is_tbnz(insn);
}

/* Returns false if the instruction must be simulated. */
static bool emit_displaced(struct slot_writer *w, const struct kprobe *p)
{
	unsigned long site = (unsigned long)p->addr, next = site + AARCH64_INSN_SIZE;
	u32 insn = p->opcode;
	u32 rd = aarch64_insn_decode_register(AARCH64_INSN_REGTYPE_RD, insn);
	u32 rn = aarch64_insn_decode_register(AARCH64_INSN_REGTYPE_RN, insn);

	if (p->ainsn.api.insn) {
		emit(w, insn);
		emit_b(w, next);
	} else if (aarch64_insn_is_b(insn) || aarch64_insn_is_bl(insn)) {
		if (aarch64_insn_is_bl(insn))
			emit_address(w, LR, next);
		emit_b(w, site + aarch64_get_branch_offset(insn));
	} else if (is_conditional(insn)) {
		emit(w, aarch64_set_branch_offset(insn, 2 * AARCH64_INSN_SIZE));
		emit_b(w, next);
		emit_b(w, site + aarch64_get_branch_offset(insn));
	} else if (aarch64_insn_is_br(insn) || aarch64_insn_is_ret(insn)) {
		emit(w, insn);
	} else if (aarch64_insn_is_blr(insn) && rn != LR) {
		/* A slot's page is not guarded, so a BR from it may land on BTI C. */
		emit_address(w, LR, next);
		emit(w, aarch64_insn_gen_branch_reg(rn, AARCH64_INSN_BRANCH_NOLINK));
	} else if (aarch64_insn_is_adr_adrp(insn) && rd != AARCH64_INSN_REG_ZR) {
		long imm = sign_extend64(aarch64_insn_decode_immediate(AARCH64_INSN_IMM_ADR, insn),
					 20);

		if (aarch64_insn_is_adrp(insn))
			emit_adrp(w, rd, site + imm * SZ_4K);
		else
			emit_address(w, rd, site + imm);
		emit_b(w, next);
	} else {
		return false;
	}
	return !w->out_of_reach;
}

int optprobe_slot_fill(struct optprobe_slot *slot, const struct kprobe *p)
{
	struct slot_writer w = {
		.start = (unsigned long)slot->code,
		.code.literals = { (unsigned long)slot, (unsigned long)p->addr },
	};

	BUILD_BUG_ON(sizeof(w.code) != OPTPROBE_SLOT_SIZE);

	emit_handler_call(&w);
	if (w.out_of_reach)
		return -ERANGE;

	slot->simulated = !emit_displaced(&w, p);
	if (slot->simulated)
		w.count = OPTPROBE_DISPLACED / AARCH64_INSN_SIZE;
	while (w.count < ARRAY_SIZE(w.code.insns))
		emit(&w, AARCH64_BREAK_FAULT);

	return aarch64_insn_install(slot->code, (__le32 *)&w.code, MAX_OPTINSN_SIZE);
}

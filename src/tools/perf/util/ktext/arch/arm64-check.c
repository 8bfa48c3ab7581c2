// SPDX-License-Identifier: GPL-2.0
/* What arm64 writes at each kind of patch site. */
#include <string.h>
#include <linux/kernel.h>

#include "ktext/arch/check.h"
#include "ktext/arch/insn.h"

#define INSN_SIZE	4
#define PLT_ENTRY_SIZE	12
#define MAX_PATTERN	5

/* Where the slot of an optimized kprobe has the probed instruction, and its address. */
#define SLOT_DISPLACED	28
#define SLOT_SITE	56

/* An instruction with the bits of @any free, and those of @same as in the one that it replaces. */
struct pattern {
	u32 insn, any, same;
};

#define RD		0x0000001f
#define RN		0x000003e0
#define RM		0x001f0000
#define IMM16		0x001fffe0
#define IMM13		0x007ffc00	/* of an ADD with its shift, or of an AND */
#define IMM6		0x0000fc00
#define IMMR		0x003f0000	/* of an LSR */

#define NOP		{ A64_NOP, 0, 0 }
#define MOVZ(same)	{ 0xd2800000, IMM16, same }
#define MOVK(n, same)	{ 0xf2800000 | (n) << 21, IMM16, same }
#define AND		{ 0x92000000, IMM13, RD | RN }
#define ADD		{ 0x91000000, IMM13, RD | RN }
#define ROR		{ 0x93c00000, IMM6, RD | RN | RM }

/* Some alternatives have no replacement but a function that writes one. Each row is a result. */
static const struct callback {
	const char *name;
	struct pattern insns[MAX_PATTERN];	/* the last one repeats */
} callbacks[] = {
	{ "alt_cb_patch_nops",				{ NOP } },
	{ "kasan_hw_tags_enable",			{ NOP } },
	{ "spectre_v4_patch_fw_mitigation_enable",	{ NOP } },
	{ "spectre_bhb_patch_loop_mitigation_enable",	{ NOP } },
	{ "spectre_bhb_patch_fw_mitigation_enabled",	{ NOP } },
	{ "spectre_bhb_patch_clearbhb",			{ NOP } },
	{ "spectre_bhb_patch_loop_iter",		{ MOVZ(RD) } },
	/* mov wN, #ARM_SMCCC_ARCH_WORKAROUND_3 */
	{ "spectre_bhb_patch_wa3",			{ { 0x32013be0, 0, RD } } },
	/* hvc #0 and smc #0 */
	{ "smccc_patch_fw_mitigation_conduit",		{ { 0xd4000002, 0, 0 } } },
	{ "smccc_patch_fw_mitigation_conduit",		{ { 0xd4000003, 0, 0 } } },
	{ "kvm_update_va_mask",				{ NOP } },
	{ "kvm_update_va_mask",				{ AND, NOP } },
	{ "kvm_update_va_mask",				{ AND, ROR, ADD, ADD, ROR } },
	{ "kvm_get_kimage_voffset",	{ MOVZ(RD), MOVK(1, RD), MOVK(2, RD), MOVK(3, RD) } },
	{ "kvm_compute_final_ctr_el0",	{ MOVZ(RD), MOVK(1, RD), MOVK(2, RD), MOVK(3, RD) } },
	/* The last is br x0. */
	{ "kvm_patch_vector_branch",	{ MOVZ(0), MOVK(1, 0), MOVK(2, 0), { 0xd61f0000, 0, 0 } } },
};

static u32 insn_at(struct text_check *c, u64 addr)
{
	return text_le32(text_check__now(c, addr));
}

static bool holds_insn(struct text_check *c, u64 addr, u32 insn)
{
	u8 bytes[INSN_SIZE];

	text_put_le(bytes, insn, sizeof(bytes));
	return text_check__holds(c, addr, bytes, sizeof(bytes));
}

static bool holds_patterns(struct text_check *c, const struct text_site *site,
			   const struct pattern *patterns)
{
	const struct pattern *p = patterns;
	u64 addr;

	for (addr = site->addr; addr + INSN_SIZE <= site->addr + site->len; addr += INSN_SIZE) {
		if (!holds_insn(c, addr, p->insn | (insn_at(c, addr) & p->any) |
					 (text_le32(text_check__built(c, addr)) & p->same)))
			return false;
		p += p + 1 < patterns + MAX_PATTERN && p[1].insn;
	}
	return true;
}

static enum text_fit check_callback(struct text_check *c, const struct text_site *site)
{
	enum text_fit fit = TEXT_UNSURE;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(callbacks) && fit != TEXT_RIGHT; i++) {
		if (site->target == text_check__symbol(c, callbacks[i].name))
			fit = text_fit__if(holds_patterns(c, site, callbacks[i].insns));
	}
	return fit;
}

/* B.cond, CBZ, CBNZ, TBZ and TBNZ: how many bits of offset from bit 5 on, or 0. */
static u32 conditional_bits(u32 insn)
{
	if ((insn & 0xff000010) == 0x54000000 || (insn & 0x7e000000) == 0x34000000)
		return 19;
	return (insn & 0x7e000000) == 0x36000000 ? 14 : 0;
}

/* As get_alt_insn(): an instruction that is copied from @from to @to keeps its target. */
static u32 move_insn(const struct text_site *site, u32 insn, u64 from, u64 to)
{
	u32 bits = conditional_bits(insn), shift = 5, mask;
	u64 target;

	if ((insn & A64_ADR_OPCODE) == A64_ADRP)
		return a64_with_adr_imm(insn, a64_adr_imm(insn) + (from >> 12) - (to >> 12));

	if (a64_is_b(insn) || a64_is_bl(insn)) {
		bits = 26;
		shift = 0;
	}
	if (!bits)
		return insn;

	target = from + ((s32)(insn >> shift << (32 - bits)) >> (32 - bits)) * INSN_SIZE;
	if (target - site->target <= site->target_len)
		return insn;
	mask = ((1U << bits) - 1) << shift;
	return (insn & ~mask) | ((target - to) / INSN_SIZE << shift & mask);
}

static enum text_fit check_alternative(struct text_check *c, const struct text_site *site)
{
	const u8 *repl = text_file__read(c->file, site->target, site->target_len);
	u32 at;

	if (!site->target_len)
		return check_callback(c, site);
	if (!repl || site->target_len != site->len || site->len % INSN_SIZE)
		return TEXT_WRONG;

	for (at = 0; at < site->len; at += INSN_SIZE) {
		if (!holds_insn(c, site->addr + at, move_insn(site, text_le32(repl + at),
							      site->target + at, site->addr + at)))
			return TEXT_WRONG;
	}
	return TEXT_RIGHT;
}

/* A module that is out of range calls ftrace through two entries, which are checked as text. */
static bool is_ftrace_plt(struct text_check *c, u64 target)
{
	return c->ftrace_plts &&
	       (target == c->ftrace_plts || target == c->ftrace_plts + PLT_ENTRY_SIZE);
}

static enum text_fit check_ftrace(struct text_check *c, u64 addr, struct text_finding *finding)
{
	u32 insn = insn_at(c, addr);

	if (!a64_is_bl(insn))
		return text_fit__if(insn == A64_NOP);
	if (is_ftrace_plt(c, a64_target(addr, insn)))
		return TEXT_RIGHT;
	return text_check__trampoline(c, a64_target(addr, insn), finding);
}

/* KASAN may put a tag in the top byte of a pointer. */
static u64 tag_bits(struct text_check *c)
{
	return text_check__symbol(c, "kasan_init_sw_tags") ||
	       text_check__symbol(c, "kasan_init_hw_tags") ? 0xffULL << 56 : 0;
}

/*
 * The literal points at an ftrace_ops. That is data, which is not recorded, so
 * this can check only that an ops may be there.
 */
static bool holds_ops(struct text_check *c, const struct text_site *site)
{
	u64 ops = text_le64(text_check__now(c, site->addr)) | tag_bits(c);
	const struct text_sym *sym = text_symbols__find(&c->text->symbols, c->time, ops);
	u64 list = text_check__symbol(c, "ftrace_list_ops");
	u8 byte;

	if (ops % 8 || ops >> 52 != 0xfff)
		return false;
	if (ops >= text_check__symbol(c, "_text") && ops < text_check__symbol(c, "_end"))
		return ops == list ||
		       (ops >= text_check__symbol(c, "_sdata") &&
			c->kernel->room(c->kernel, ops) >= c->kernel->room(c->kernel, list));
	if ((sym && sym->kind != TEXT_KIND_DATA) || text_check__read(c, ops, &byte, 1))
		return false;

	/* An ops that can be freed stays only at a site that is traced, or is being switched. */
	return !text_check__covers(c, site->target, INSN_SIZE) ||
	       c->flags[site->target - c->addr] & TEXT_CHECK_UNKNOWN ||
	       insn_at(c, site->target) != A64_NOP ||
	       text_history__last_poke(&c->text->history, TEXT_NOW, site->addr) ||
	       text_history__last_poke(&c->text->history, TEXT_NOW, site->target);
}

static bool calls_kernel_function(struct text_check *c, u64 addr)
{
	const struct text_sym *sym = text_check__entry(c, a64_target(addr, insn_at(c, addr)));

	return a64_is_bl(insn_at(c, addr)) && sym && sym->kind == TEXT_KIND_KERNEL;
}

static bool holds_nop_or_jump(struct text_check *c, u64 addr, u64 target)
{
	return holds_insn(c, addr, A64_NOP) || holds_insn(c, addr, a64_branch(A64_B, addr, target));
}

/* With packed relocations the pointer is in the file, as it is without KASLR. */
static bool holds_pointer(struct text_check *c, const struct text_site *site)
{
	u64 built = text_le64(text_check__built(c, site->addr));

	return text_le64(text_check__now(c, site->addr)) ==
	       (site->target ?: built + c->kernel->slide);
}

/* KVM moves its pointers to the hypervisor's mapping, which is random but for the page offset. */
static bool holds_hyp_pointer(struct text_check *c, const struct text_site *site)
{
	const struct text_site *other = NULL;
	u64 built = text_le64(text_check__built(c, site->addr));

	while ((other = text_sites__next(c->sites, site->addr, other))) {
		if (other->kind == TEXT_SITE_RELOCATION)
			built = other->target;
	}
	return !((text_le64(text_check__now(c, site->addr)) ^ built) & 0xfff);
}

static enum text_fit check_site(struct text_check *c, const struct text_site *site,
				u64 addr __maybe_unused, struct text_finding *finding)
{
	switch ((int)site->kind) {
	case TEXT_SITE_JUMP_LABEL:
		return text_fit__if(holds_nop_or_jump(c, site->addr, site->target));
	case TEXT_SITE_FTRACE:
		return check_ftrace(c, site->addr, finding);
	case TEXT_SITE_FTRACE_MOV:
		return text_fit__if(holds_insn(c, site->addr, A64_MOV_X9_LR));
	case TEXT_SITE_FTRACE_LITERAL:
		return text_fit__if(holds_ops(c, site));
	case TEXT_SITE_TRACER_CALL:
		return text_fit__if(calls_kernel_function(c, site->addr));
	case TEXT_SITE_GRAPH_JUMP:
		return text_fit__if(holds_nop_or_jump(
			c, site->addr, text_check__symbol(c, "ftrace_graph_caller")));
	case TEXT_SITE_ALTERNATIVE:
		return check_alternative(c, site);
	case TEXT_SITE_RELOCATION:
		return text_fit__if(holds_pointer(c, site));
	case TEXT_SITE_HYP_POINTER:
		return text_fit__if(holds_hyp_pointer(c, site));
	case TEXT_SITE_CONSTANT:
		return text_check__constant(c, site, site->len == INSN_SIZE ? IMMR : IMM16);
	default:
		return TEXT_WRONG;
	}
}

/* Does the code at @slot begin as the slot of every optimized kprobe does? */
static bool is_detour(struct text_check *c, u64 slot)
{
	const struct text_sym *sym = text_symbols__find(&c->text->symbols, c->time, slot);
	u8 first[INSN_SIZE];

	/* After a loss the page may have no name, but the last snapshot has its bytes. */
	if (sym ? sym->kind != TEXT_KIND_KPROBE : text_check__stray(c, slot) == TEXT_WRONG)
		return false;

	if (text_check__read(c, slot, first, sizeof(first)) < sizeof(first))
		return sym && text_check__slotless(c) == TEXT_UNSURE;
	return (text_le32(first) & ~A64_IMM7) == A64_PUSH_X0_X1;
}

static void hide_probe(struct text_check *c, u64 addr)
{
	u32 insn;

	addr = round_down(addr, INSN_SIZE);
	if (!text_check__covers(c, addr, INSN_SIZE))
		return;

	insn = insn_at(c, addr);
	if (insn == A64_BRK_KPROBE)
		text_check__hide(c, addr, INSN_SIZE, TEXT_CHECK_BREAKPOINT);
	else if (a64_is_b(insn) && is_detour(c, a64_target(addr, insn)))
		text_check__hide(c, addr, INSN_SIZE, TEXT_CHECK_JUMP);
}

/* The kernel simulates branches and what is relative to the PC, so those get no slot. */
static bool is_simulated(u32 insn)
{
	return a64_is_b(insn) || a64_is_bl(insn) || conditional_bits(insn) ||
	       (insn & 0x1f000000) == A64_ADR ||
	       (insn & 0x3b000000) == 0x18000000 ||	/* LDR of a literal */
	       (insn & 0xff9ffc1f) == 0xd61f0000;	/* BR, BLR and RET */
}

/* Was the instruction at @addr a simulated one, in the file or in an alternative? */
static bool may_lack_slot(struct text_check *c, u64 addr)
{
	const struct text_site *site = NULL;
	const u8 *repl;

	while ((site = text_sites__next(c->sites, addr, site))) {
		repl = site->kind == TEXT_SITE_ALTERNATIVE && site->target_len ?
			       text_file__read(c->file, site->target + (addr - site->addr),
					       INSN_SIZE) :
			       NULL;
		if (repl && is_simulated(text_le32(repl)))
			return true;
	}
	return is_simulated(text_le32(text_check__built(c, addr)));
}

/* What would be simulated after a breakpoint is encoded anew in a slot, and not compared. */
static enum text_fit check_detour(struct text_check *c, u64 addr, u64 slot)
{
	u8 site[8], displaced[INSN_SIZE];

	if (text_check__read(c, slot + SLOT_SITE, site, sizeof(site)) < sizeof(site) ||
	    text_check__read(c, slot + SLOT_DISPLACED, displaced, INSN_SIZE) < INSN_SIZE)
		return TEXT_UNSURE;
	if (text_le64(site) != addr)
		return TEXT_WRONG;
	return text_fit__if(may_lack_slot(c, addr) ||
			    text_check__displaces(c, addr, displaced, INSN_SIZE));
}

static enum text_fit check_probe(struct text_check *c, u64 addr, bool jump)
{
	const struct text_slot_copy *slot;

	if (text_sites__is_reserved(c->sites, addr))
		return TEXT_WRONG;
	if (jump)
		return check_detour(c, addr, a64_target(addr, insn_at(c, addr)));
	if (may_lack_slot(c, addr))
		return TEXT_RIGHT;

	for (slot = c->slots; slot < c->slots + c->nr_slots; slot++) {
		if (slot->len == 2 * INSN_SIZE &&
		    text_le32(slot->bytes + INSN_SIZE) == A64_BRK_STEP &&
		    text_check__displaces(c, addr, slot->bytes, INSN_SIZE))
			return TEXT_RIGHT;
	}
	return text_check__slotless(c);
}

const struct text_arch_check text_check_arm64 = {
	.slot_size		= 2 * INSN_SIZE,
	.relocation_size	= 8,
	.check_site		= check_site,
	.hide_probe		= hide_probe,
	.check_probe		= check_probe,
};

// SPDX-License-Identifier: GPL-2.0
/*
 * Unwind from an optimized probe's slot to the instruction that it stands in for.
 * That is a frame of its own, although its address is nowhere on the stack.
 *
 * The address may be a stale one, and the probe may be going away, so both are
 * only read with copy_from_kernel_nofault().
 */
#include <linux/kprobes.h>
#include <linux/uaccess.h>

#include <asm/unwind.h>
#include <asm/unwind_optprobe.h>

#define TEMPLATE_SIZE	(optprobe_template_end - optprobe_template_entry)
#define TEMPLATE_ARG	(optprobe_template_val - optprobe_template_entry + 2)

/* What the template has on the stack at each offset. */
static u8 template_depth[256] __ro_after_init;

/* How far an instruction of the template moves the stack down. */
static int __init stack_growth(const struct insn *insn)
{
	switch (insn->opcode.bytes[0]) {
	case 0x50 ... 0x57:	/* PUSH reg */
	case 0x6a:		/* PUSH imm8 */
	case 0x9c:		/* PUSHF */
		return 8;
	case 0x58 ... 0x5f:	/* POP reg */
	case 0x9d:		/* POPF */
		return -8;
	case 0x83:
		if (insn->modrm.bytes[0] == 0xec)	/* SUB imm8, %rsp */
			return insn->immediate.value;
		if (insn->modrm.bytes[0] == 0xc4)	/* ADD imm8, %rsp */
			return -insn->immediate.value;
	}
	return 0;
}

void __init unwind_optprobe_init(void)
{
	int offset, depth = 0;
	struct insn insn;

	/* This also keeps arch_optimized_insn::slot_size in range. */
	if (WARN_ON(sizeof(template_depth) <= MAX_OPTINSN_SIZE))
		return;

	for (offset = 0; offset < TEMPLATE_SIZE; offset += insn.length) {
		if (WARN_ON(insn_decode_kernel(&insn, optprobe_template_entry + offset)))
			return;
		template_depth[offset] = depth;
		depth += stack_growth(&insn);
	}
	WARN_ON(depth);
}

/*
 * If @ip is in a slot, returns the address that it stands in for, and sets
 * @pushed to how much less is on the stack there. Otherwise returns 0.
 */
static unsigned long find_origin(unsigned long ip, unsigned int *pushed)
{
	struct arch_optimized_insn optinsn;
	struct optimized_kprobe *op;
	unsigned long offset, site;
	int i;

	if (core_kernel_text(ip) || !is_kprobe_optinsn_slot(ip))
		return 0;

	offset = offset_in_page(ip) % kprobe_optinsn_slots.insn_size;
	if (copy_from_kernel_nofault(&op, (void *)ip - offset + TEMPLATE_ARG, sizeof(op)) ||
	    copy_from_kernel_nofault(&site, &op->kp.addr, sizeof(site)) ||
	    copy_from_kernel_nofault(&optinsn, &op->optinsn, sizeof(optinsn)) ||
	    (unsigned long)optinsn.insn != ip - offset)
		return 0;

	*pushed = optinsn.called ? sizeof(long) : 0;
	if (offset < TEMPLATE_SIZE) {
		*pushed += template_depth[offset];
		return site;
	}

	for (i = 0; i < optinsn.nr_origins && i < ARRAY_SIZE(optinsn.origins); i++) {
		if (optinsn.origins[i].slot_offset == offset - TEMPLATE_SIZE) {
			*pushed += optinsn.origins[i].pushed;
			return site + optinsn.origins[i].site_offset;
		}
	}
	return 0;
}

static bool step_to_origin(struct unwind_state *state, unsigned long ip)
{
	unsigned int pushed;

	ip = find_origin(ip, &pushed);
	state->stand_in = ip;
	if (!ip)
		return false;

	state->ip = ip;
	state->error = true;	/* inferred, so not reliable */
#ifdef CONFIG_UNWINDER_ORC
	state->sp += pushed;
	/* The instruction there has not run yet, so it is its own ORC entry that holds. */
	state->signal = true;
#endif
	return true;
}

/* Returns whether it has moved @state to the next frame. */
bool unwind_leave_optprobe(struct unwind_state *state)
{
#ifdef CONFIG_UNWINDER_FRAME_POINTER
	if (state->next_ip) {
		state->ip = state->next_ip;
		state->next_ip = 0;
		state->stand_in = false;
		return true;
	}
#endif
	return step_to_origin(state, state->ip);
}

#ifdef CONFIG_UNWINDER_FRAME_POINTER
/* This unwinder starts at the frame that regs->bp points to, and never looks at regs->ip. */
void unwind_start_in_optprobe(struct unwind_state *state, struct pt_regs *regs)
{
	unsigned long caller = state->ip;

	if (regs && step_to_origin(state, regs->ip))
		state->next_ip = caller;
}
#endif

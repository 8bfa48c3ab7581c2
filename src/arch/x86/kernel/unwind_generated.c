// SPDX-License-Identifier: GPL-2.0
/*
 * Unwind through code that objtool never saw, and so has no ORC data.
 *
 * The address may be a stale one from a stack, and its code may be going away,
 * so text is only read with copy_from_kernel_nofault().
 */
#include <linux/dyn_text.h>
#include <linux/ftrace.h>
#include <linux/kprobes.h>
#include <linux/text_base.h>
#include <linux/uaccess.h>

#include <asm/insn.h>
#include <asm/nospec-branch.h>
#include <asm/orc_types.h>
#include <asm/text-patching.h>
#include <asm/thunk_text.h>
#include <asm/unwind.h>
#include <asm/unwind_generated.h>

/* A type hash, an ENDBR, a patch site and a tail call counter can come first. */
#define PROLOGUE_SEARCH	32
/* The instruction with which call depth tracking counts a call. */
#define CALL_ACCOUNT_SIZE	9

static const u8 frame_setup[] = { 0x55, 0x48, 0x89, 0xe5 };	/* push %rbp; mov %rsp,%rbp */
static const u8 skip_frame[] = { 0x48, 0x83, 0xc4, 0x08 };	/* add $8,%rsp */

static struct orc_entry no_frame = {
	.type		= ORC_TYPE_CALL,
	.sp_reg		= ORC_REG_SP,
	.sp_offset	= 8,
	.bp_reg		= ORC_REG_UNDEFINED,
};

static struct orc_entry half_a_frame = {
	.type		= ORC_TYPE_CALL,
	.sp_reg		= ORC_REG_SP,
	.sp_offset	= 16,
	.bp_reg		= ORC_REG_UNDEFINED,
};

static bool read_text(void *buf, unsigned long addr, size_t len)
{
	return !copy_from_kernel_nofault(buf, (void *)addr, len);
}

/* Where the JMP rel32 at @addr goes, or 0 if there is none. */
static unsigned long jump_target(unsigned long addr)
{
	u8 insn[JMP32_INSN_SIZE];

	if (!read_text(insn, addr, sizeof(insn)) || insn[0] != JMP32_INSN_OPCODE)
		return 0;

	return addr + sizeof(insn) + get_unaligned((s32 *)&insn[1]);
}

static bool is_return(unsigned long ip)
{
	u8 opcode;

	return (read_text(&opcode, ip, 1) && opcode == RET_INSN_OPCODE) ||
	       (IS_ENABLED(CONFIG_MITIGATION_RETHUNK) &&
		jump_target(ip) == (unsigned long)x86_return_thunk);
}

/* A BPF trampoline that ran the traced function itself drops that return address. */
static bool is_return_past_caller(unsigned long ip)
{
	u8 insn[sizeof(skip_frame)];

	return read_text(insn, ip, sizeof(insn)) && !memcmp(insn, skip_frame, sizeof(insn)) &&
	       is_return(ip + sizeof(insn));
}

/* The address of the PUSH, or 0 if @text keeps no frame. */
static unsigned long find_frame_setup(const struct dyn_text *text)
{
	size_t i, len = min_t(size_t, text->end - text->start, PROLOGUE_SEARCH);
	u8 head[PROLOGUE_SEARCH];

	if (text->type == DYN_TEXT_THUNK || !read_text(head, text->start, len))
		return 0;

	for (i = 0; i + sizeof(frame_setup) <= len; i++) {
		if (!memcmp(head + i, frame_setup, sizeof(frame_setup)))
			return text->start + i;
	}
	return 0;
}

#ifdef CONFIG_MITIGATION_RETPOLINE
/* Each thunk in @array has a call to itself at @call, unless it has been made a plain jump. */
static struct orc_entry *orc_thunk_find(unsigned long ip, const void *array, unsigned long call)
{
	unsigned long offset = ip - (unsigned long)array;
	u8 opcode;

	if (offset >= 16 * RETPOLINE_THUNK_SIZE)
		return NULL;

	offset %= RETPOLINE_THUNK_SIZE;
	if (!read_text(&opcode, ip - offset + call, 1))
		return NULL;
	return offset > call && opcode == CALL_INSN_OPCODE ? &half_a_frame : &no_frame;
}
#endif

/*
 * Retpolines are rewritten at boot, and their ORC data says to give up. Every
 * indirect call passes through one, and tracers make many.
 */
static struct orc_entry *orc_retpoline_find(unsigned long ip)
{
	struct orc_entry *orc = NULL;

#ifdef CONFIG_MITIGATION_RETPOLINE
	orc = orc_thunk_find(ip, __x86_indirect_thunk_array, 0);
#if defined(CONFIG_MITIGATION_CALL_DEPTH_TRACKING) && !defined(CONFIG_CALL_THUNKS_DEBUG)
	orc = orc ?: orc_thunk_find(ip, __x86_indirect_jump_thunk_array, 0) ?:
	      orc_thunk_find(ip, __x86_indirect_call_thunk_array, CALL_ACCOUNT_SIZE);
#endif
#endif
	return orc;
}

/*
 * The unwinder assumes that generated code has a frame pointer. That is wrong in
 * its first and last instructions, and in thunks. Returns what holds there, and
 * NULL elsewhere. Unless @interrupted, @ip is the last byte of a call.
 */
struct orc_entry *orc_generated_find(unsigned long ip, bool interrupted)
{
	const struct dyn_text *text;
	unsigned long push;

	if (core_kernel_text(ip))
		return interrupted ? orc_retpoline_find(ip) : NULL;

	/* ftrace's trampolines are copies of code that has ORC data. */
	text = dyn_text_find(ip, DYN_TEXT_ALL_GENERATED & ~BIT(DYN_TEXT_KPROBE) &
				 ~BIT(DYN_TEXT_FTRACE));
	if (!text)
		return NULL;

	push = find_frame_setup(text);
	/* A BPF program that sets up no frame handles an exception, in that of the thrower. */
	if (!push)
		return interrupted && (text->type != DYN_TEXT_BPF_PROG || is_return(ip)) ?
		       &no_frame : NULL;
	if (ip <= push)
		return &no_frame;
	if (!interrupted)
		return NULL;
	if (ip == push + 1 || is_return_past_caller(ip))
		return &half_a_frame;

	return is_return(ip) ? &no_frame : NULL;
}

/*
 * A BPF trampoline is entered from an ftrace site, and a handler there may have
 * sent the call to the first byte of another function. No call precedes that
 * address, so the byte before it says nothing about the stack. A retpoline
 * returns to the function that it calls, perhaps through a return thunk.
 */
bool unwind_may_return_to_entry(unsigned long ip)
{
	if (in_thunk_text(ip))
		return true;

	return !core_kernel_text(ip) && dyn_text_find(ip, BIT(DYN_TEXT_BPF_IMAGE));
}

#ifdef CONFIG_KPROBES
static unsigned long slot_of(unsigned long ip, const struct kprobe_insn_cache *cache)
{
	return ip - offset_in_page(ip) % cache->insn_size;
}

static int decode(struct insn *insn, u8 *buf, unsigned long addr)
{
	size_t len = min_t(size_t, MAX_INSN_SIZE, PAGE_SIZE - offset_in_page(addr));

	return read_text(buf, addr, len) ? insn_decode(insn, buf, len, INSN_MODE_KERN) : -EFAULT;
}

/* A slot holds one instruction, then a jump back or, while it is stepped, a trap. */
static bool leave_insn_slot(struct unwind_state *state)
{
	unsigned long slot = slot_of(state->ip, &kprobe_insn_slots), next;
	struct kprobe *stepping = state->task == current ? kprobe_running() : NULL;
	u8 buf[MAX_INSN_SIZE];
	struct insn insn;

	if (decode(&insn, buf, slot))
		return false;

	if (stepping && (unsigned long)stepping->ainsn.insn == slot)
		next = (unsigned long)stepping->addr + insn.length;
	else
		next = jump_target(slot + insn.length);
	if (!next)
		return false;

	state->ip = state->ip == slot ? next - insn.length : next;
	return true;
}
#endif /* CONFIG_KPROBES */

/* A RET has just come to a return hook, which has yet to push its address back. */
static bool leave_return_hook(struct unwind_state *state)
{
	unsigned long ip = state->ip;

	if (!state->signal)
		return false;

	ip = unwind_recover_ret_addr(state, ip, (unsigned long *)state->sp - 1);
	if (!ip || ip == state->ip)
		return false;

	state->ip = ip;
	state->signal = false;
	return true;
}

/*
 * kprobes and return hooks lead execution aside without a call. If @state is on
 * such a detour, step to the place that it stands in for. Preemption is off.
 */
bool unwind_leave_detour(struct unwind_state *state)
{
	bool left = false;

	if (leave_return_hook(state))
		return true;
	if (core_kernel_text(state->ip))
		return false;

#ifdef CONFIG_KPROBES
	if (is_kprobe_insn_slot(state->ip))
		left = leave_insn_slot(state);
#endif
	if (!left)
		return false;

	/* The instruction there has not run yet, so it is its own ORC entry that holds. */
	state->signal = true;
	return true;
}

// SPDX-License-Identifier: GPL-2.0
/* What x86 writes at each kind of patch site. Most is from arch/x86/kernel/alternative.c. */
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "ktext/arch/check.h"
#include "ktext/arch/insn.h"

#define MAX_NOP_LEN		11
#define MAX_SITE_LEN		256
#define KPROBE_SLOT_SIZE	15
#define REX_B			0x41
/* "sarq $5, %gs:depth(%rip)", which ends where its function begins. */
#define CALL_THUNK_LEN		9
#define CALL_THUNK_DISTANCE	4
#define FUNCTION_ALIGN		16
/* For so long after its trampoline has changed, a static call's sites may lag behind. */
#define STATIC_CALL_LAG		NSEC_PER_SEC

static const u8 nops[MAX_NOP_LEN + 1][MAX_NOP_LEN] = {
	[1] = { 0x90 },
	[2] = { 0x66, 0x90 },
	[3] = { 0x0f, 0x1f, 0x00 },
	[4] = { 0x0f, 0x1f, 0x40, 0x00 },
	[5] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 },
	[6] = { 0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00 },
	[7] = { 0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00 },
	[8] = { 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00 },
	[9] = { 0x2e, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00 },
	[10] = { 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00 },
	[11] = { 0x66, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00 },
};

static const u8 bare_return[] = { X86_RET, X86_INT3, X86_INT3, X86_INT3, X86_INT3, X86_INT3 };

static bool holds_nop(struct text_check *c, u64 addr, u32 len)
{
	return len <= MAX_NOP_LEN && text_check__holds(c, addr, nops[len], len);
}

/* In place of many NOPs, Linux 6.12 jumps over INT3s. */
static bool holds_skip(struct text_check *c, u64 addr, u32 len)
{
	u8 code[MAX_SITE_LEN];

	if (len <= MAX_NOP_LEN)
		return false;

	memset(code, X86_INT3, len);
	code[0] = len < 128 ? X86_JMP8 : X86_JMP;
	if (len < 128)
		code[1] = len - 2;
	else
		text_put_le(code + 1, len - X86_BRANCH_LEN, 4);
	return text_check__holds(c, addr, code, len);
}

/* With call depth tracking, calls enter a function through a thunk in its padding. */
static bool is_call_thunk(struct text_check *c, u64 addr)
{
	u8 expected[CALL_THUNK_LEN], thunk[CALL_THUNK_LEN];
	const u8 *template;
	u64 from;

	if ((addr + CALL_THUNK_LEN) % FUNCTION_ALIGN)
		return false;

	from = text_check__symbol(c, "skl_call_thunk_template");
	template = from ? text_file__read(c->kernel, from, CALL_THUNK_LEN) : NULL;
	if (!template || text_check__read(c, addr, thunk, CALL_THUNK_LEN) < CALL_THUNK_LEN)
		return false;

	/* KASLR does not move the address of a per-CPU variable. */
	memcpy(expected, template, CALL_THUNK_LEN);
	text_put_le(expected + CALL_THUNK_DISTANCE,
		    text_le32(template + CALL_THUNK_DISTANCE) + from - c->kernel->slide - addr, 4);
	return !memcmp(thunk, expected, CALL_THUNK_LEN);
}

/* The opcode bytes in @opcode, then the displacement to @target: @len bytes in all. */
static bool holds_branch(struct text_check *c, u64 addr, const u8 *opcode, u32 len, u64 target)
{
	u8 displacement[4];

	text_put_le(displacement, target - addr - len, 4);
	return len >= X86_BRANCH_LEN && text_check__holds(c, addr, opcode, len - 4) &&
	       text_check__holds(c, addr + len - 4, displacement, 4);
}

/* The same for a branch to the function at @target, which may go through its thunk. */
static bool holds_entry(struct text_check *c, u64 addr, const u8 *opcode, u32 len, u64 target)
{
	return holds_branch(c, addr, opcode, len, target) ||
	       (holds_branch(c, addr, opcode, len, target - CALL_THUNK_LEN) &&
		is_call_thunk(c, target - CALL_THUNK_LEN));
}

static u64 past_call_thunk(struct text_check *c, u64 target)
{
	return is_call_thunk(c, target) ? target + CALL_THUNK_LEN : target;
}

/* If the site holds a branch with that opcode, where does it lead? Otherwise 0. */
static u64 branch_target(struct text_check *c, u64 addr, const u8 *opcode, u32 len)
{
	if (len < X86_BRANCH_LEN || !text_check__covers(c, addr, len) ||
	    !text_check__holds(c, addr, opcode, len - 4))
		return 0;
	return past_call_thunk(c, x86_target(addr, text_check__now(c, addr), len));
}

static u64 call_target(struct text_check *c, u64 addr)
{
	return branch_target(c, addr, &(u8){ X86_CALL }, X86_BRANCH_LEN);
}

static u64 jump_target(struct text_check *c, u64 addr)
{
	return branch_target(c, addr, &(u8){ X86_JMP }, X86_BRANCH_LEN);
}

/* The four bytes of @built, once KASLR has moved what they refer to or where they are. */
static bool holds_relocated(struct text_check *c, u64 addr, const u8 *built)
{
	u32 slide = c->kernel->slide;
	u8 up[4], down[4];

	text_put_le(up, text_le32(built) + slide, 4);
	text_put_le(down, text_le32(built) - slide, 4);
	return c->file == c->kernel &&
	       (text_check__holds(c, addr, up, 4) || text_check__holds(c, addr, down, 4));
}

/* The four bytes of @built, which are a distance, once their instruction is @moved bytes lower. */
static bool holds_moved(struct text_check *c, u64 addr, const u8 *built, u32 moved)
{
	u8 bytes[4];

	text_put_le(bytes, text_le32(built) + moved, 4);
	return moved && (text_check__holds(c, addr, bytes, 4) || holds_relocated(c, addr, bytes));
}

/* How many bytes of @code from @at on the text agrees with, in one step. */
static u32 match_step(struct text_check *c, u64 addr, const u8 *code, u32 len, u32 at, u32 moved)
{
	u32 n = 0, start;

	while (at + n < len && code[at + n] == X86_NOP)
		n++;
	if (holds_skip(c, addr + at, n))
		return n;
	for (n = min_t(u32, n, MAX_NOP_LEN); n > 1; n--) {
		if (holds_nop(c, addr + at, n))
			return n;
	}

	if (text_check__holds(c, addr + at, code + at, 1))
		return 1;
	for (start = at - min(at, 3U); start <= at && start + 4 <= len; start++) {
		if (holds_relocated(c, addr + start, code + start) ||
		    holds_moved(c, addr + start, code + start, moved))
			return start + 4 - at;
	}
	return 0;
}

/* As text_check__holds(), but short NOPs may have been joined and addresses relocated. */
static bool holds_code(struct text_check *c, u64 addr, const u8 *code, u32 len, u32 moved)
{
	u32 at, n = 1;

	for (at = 0; at < len && n; at += n)
		n = match_step(c, addr, code, len, at, moved);
	return n;
}

/* The first @used bytes of @code, and NOPs in the rest of the site. */
static bool holds_padded(struct text_check *c, const struct text_site *site, u8 *code, u32 used,
			 u32 moved)
{
	if (used > site->len)
		return false;
	memset(code + used, X86_NOP, site->len - used);
	return holds_code(c, site->addr, code, site->len, moved);
}

static bool is_return_thunk(struct text_check *c, u64 target)
{
	static const char * const thunks[] = {
		"__x86_return_thunk", "its_return_thunk", "retbleed_return_thunk",
		"srso_return_thunk", "srso_alias_return_thunk", "call_depth_return_thunk",
	};
	size_t i;

	for (i = 0; target && i < ARRAY_SIZE(thunks); i++) {
		if (target == text_check__symbol(c, thunks[i]))
			return true;
	}
	return false;
}

static bool holds_return(struct text_check *c, const struct text_site *site)
{
	return text_check__holds(c, site->addr, bare_return, site->len) ||
	       (site->len == X86_BRANCH_LEN && is_return_thunk(c, jump_target(c, site->addr)));
}

static bool is_kernel_function(struct text_check *c, u64 addr)
{
	const struct text_sym *sym = text_check__entry(c, addr);

	return sym && sym->kind == TEXT_KIND_KERNEL;
}

static bool holds_jump_label(struct text_check *c, const struct text_site *site)
{
	u8 short_jump[] = { X86_JMP8, site->target - site->addr - 2 };

	if (holds_nop(c, site->addr, site->len))
		return true;
	if (site->len == sizeof(short_jump))
		return text_check__holds(c, site->addr, short_jump, sizeof(short_jump));
	return holds_branch(c, site->addr, &(u8){ X86_JMP }, site->len, site->target);
}

/* A kprobe at a function's entry is a call to a trampoline that ends in the kprobes' ops. */
static bool serves_kprobes(struct text_check *c, u64 trampoline)
{
	const struct text_sym *sym = text_check__entry(c, trampoline);
	u8 ops[8];

	return sym && sym->kind == TEXT_KIND_FTRACE &&
	       text_check__read(c, sym->start + sym->len - sizeof(ops), ops, sizeof(ops)) ==
	       sizeof(ops) && text_le64(ops) &&
	       (text_le64(ops) == text_check__symbol(c, "kprobe_ftrace_ops") ||
		text_le64(ops) == text_check__symbol(c, "kprobe_ipmodify_ops"));
}

static enum text_fit check_ftrace(struct text_check *c, const struct text_site *site,
				  struct text_finding *finding)
{
	u64 target = call_target(c, site->addr);

	if (!target)
		return text_fit__if(holds_nop(c, site->addr, site->len));
	if (serves_kprobes(c, target))
		finding->kind = "kprobe";
	return text_check__trampoline(c, target, finding);
}

static enum text_fit check_static_trampoline(struct text_check *c, const struct text_site *site)
{
	u64 target = jump_target(c, site->addr);
	const struct text_sym *sym = text_symbols__find(&c->text->symbols, c->time, target);

	if (holds_return(c, site))
		return TEXT_RIGHT;
	if (!target)
		return TEXT_WRONG;

	/* BPF's dispatcher uses either half of its page. */
	if (sym && (sym->kind == TEXT_KIND_BPF ||
		    (sym->start == target &&
		     (sym->kind == TEXT_KIND_KERNEL || sym->kind == TEXT_KIND_MODULE))))
		return TEXT_RIGHT;
	/* KVM leaves its calls pointing at a vendor's module that has been unloaded. */
	return !sym && c->file != c->kernel ? TEXT_UNSURE : text_check__stray(c, target);
}

/* Does the site call what the @trampoline at @addr jumps to? */
static bool follows_trampoline(struct text_check *c, const struct text_site *site, u64 addr,
			       const u8 *trampoline)
{
	static const u8 clear_eax[] = { X86_CS, X86_CS, X86_CS, 0x31, 0xc0 };
	const u8 *built = text_check__built(c, site->addr);
	u64 func = *trampoline == X86_JMP ? x86_target(addr, trampoline, X86_BRANCH_LEN) : 0;
	u64 target;

	if (func && !is_return_thunk(c, func))
		return holds_entry(c, site->addr, built, site->len, past_call_thunk(c, func)) ||
		       (*built == X86_CALL &&
			func == text_check__symbol(c, "__static_call_return0") &&
			text_check__holds(c, site->addr, clear_eax, sizeof(clear_eax)));

	if (*built == X86_CALL)
		return holds_nop(c, site->addr, site->len);
	if (*built == X86_JMP)
		return holds_return(c, site);
	target = branch_target(c, site->addr, built, site->len);
	return is_return_thunk(c, target) ||
	       (target && target == text_check__symbol(c, "__static_call_return"));
}

/* A site was built as a call to its trampoline, and becomes a call to where that leads. */
static enum text_fit check_static_call(struct text_check *c, const struct text_site *site)
{
	struct text_history *h = &c->text->history;
	u8 trampoline[X86_BRANCH_LEN];
	const struct text_poke *poke;
	u64 addr;

	if (site->len < X86_BRANCH_LEN)
		return TEXT_WRONG;

	addr = x86_target(site->addr, text_check__built(c, site->addr), site->len);
	if (text_check__read(c, addr, trampoline, sizeof(trampoline)) < sizeof(trampoline))
		return TEXT_UNSURE;
	if (follows_trampoline(c, site, addr, trampoline))
		return TEXT_RIGHT;

	poke = text_history__last_poke(h, c->time, addr);
	return text_fit__if(poke && poke->op == TEXT_OP_WRITE && poke->addr == addr &&
			    poke->old_len == X86_BRANCH_LEN &&
			    poke->time + STATIC_CALL_LAG > min(c->time, c->text->end) &&
			    text_history__last_poke(h, c->time, site->addr) < poke &&
			    follows_trampoline(c, site, addr, text_poke__old(h, poke)));
}

static bool holds_paravirt(struct text_check *c, const struct text_site *site)
{
	u8 code[MAX_SITE_LEN];

	if (holds_padded(c, site, code, 0, 0))
		return true;
	if (!is_kernel_function(c, call_target(c, site->addr)))
		return false;
	memcpy(code, text_check__now(c, site->addr), X86_BRANCH_LEN);
	return holds_padded(c, site, code, X86_BRANCH_LEN, 0);
}

/* Linux 6.12 patches the returns in a replacement before it copies that. */
static void take_returns(struct text_check *c, const struct text_site *site, u8 *code)
{
	const struct text_site *inner;
	struct text_site copy;
	u32 at;

	for (at = 0; at + X86_BRANCH_LEN <= min(site->target_len, site->len); at++) {
		inner = text_sites__next(c->sites, site->target + at, NULL);
		if (!inner || inner->kind != TEXT_SITE_RETURN || inner->addr != site->target + at)
			continue;

		copy = (struct text_site){ .addr = site->addr + at, .len = X86_BRANCH_LEN };
		if (holds_return(c, &copy))
			memcpy(code + at, text_check__now(c, copy.addr), copy.len);
	}
}

static bool holds_replacement(struct text_check *c, const struct text_site *site, const u8 *repl)
{
	u32 len = site->target_len;
	u8 code[MAX_SITE_LEN];
	u64 target;

	memcpy(code, repl, len);
	take_returns(c, site, code);
	if (len != X86_BRANCH_LEN || (*code != X86_CALL && *code != X86_JMP) ||
	    memcmp(code, repl, len))
		return holds_padded(c, site, code, len, site->target - site->addr);

	/* A lone call or jump keeps its target, and the jump is made short if it can be. */
	target = x86_target(site->target, repl, len);
	/* In Linux 6.12 this stands for whatever the paravirt operation is. */
	if (target == text_check__symbol(c, "BUG_func"))
		return c->flags[site->addr - c->addr] & TEXT_CHECK_JUMP || holds_paravirt(c, site);
	if (*code == X86_CALL && call_target(c, site->addr) == target)
		target = x86_target(site->addr, text_check__now(c, site->addr), len);
	text_put_le(code + 1, target - site->addr - len, 4);
	if (holds_padded(c, site, code, len, 0))
		return true;
	if (*code != X86_JMP || target - site->addr - 2 + 128 > 255)
		return false;

	code[0] = X86_JMP8;
	code[1] = target - site->addr - 2;
	if (holds_padded(c, site, code, 2, 0))
		return true;
	memset(code + 2, X86_INT3, len - 2);
	return holds_padded(c, site, code, len, 0);
}

/* The original code stayed, and the run of NOPs around @addr was joined. */
static bool holds_joined_nops(struct text_check *c, const struct text_site *site, u64 addr,
			      struct text_finding *finding)
{
	u64 start = addr, end = addr;

	while (end < site->addr + site->len && *text_check__built(c, end) == X86_NOP)
		end++;
	while (start > site->addr && *text_check__built(c, start - 1) == X86_NOP)
		start--;

	finding->addr = start;
	finding->len = end - start;
	return end > addr && holds_code(c, start, text_check__built(c, start), end - start, 0);
}

static bool holds_alternative(struct text_check *c, const struct text_site *site, u64 addr,
			      struct text_finding *finding)
{
	const u8 *repl = site->target_len ?
			 text_file__read(c->file, site->target, site->target_len) : nops[1];

	return (repl && holds_replacement(c, site, repl)) ||
	       holds_joined_nops(c, site, addr, finding);
}

/* "call *%reg" or "jmp *%reg". Returns its length. */
static u32 put_indirect(u8 *code, bool call, u32 reg)
{
	u32 n = 0;

	if (reg >= 8)
		code[n++] = REX_B;
	code[n++] = 0xff;
	code[n++] = (call ? 0xd0 : 0xe0) + reg % 8;
	return n;
}

static bool holds_indirect(struct text_check *c, const struct text_site *site, u32 reg, bool fenced)
{
	static const u8 lfence[] = { 0x0f, 0xae, 0xe8 };
	const u8 *built = text_check__built(c, site->addr);
	bool call = built[site->len - X86_BRANCH_LEN] == X86_CALL;
	u8 code[16];
	u32 n = 0;

	/* A conditional jump becomes a short one, on the opposite condition, over the rest. */
	if (x86_is_jcc(built)) {
		code[n++] = 0x70 + ((built[1] & 0xf) ^ 1);
		code[n++] = site->len - 2;
	}
	if (fenced) {
		memcpy(code + n, lfence, sizeof(lfence));
		n += sizeof(lfence);
	}
	n += put_indirect(code + n, call, reg);
	if (!call && n < site->len)
		code[n++] = X86_INT3;
	return holds_padded(c, site, code, n, 0);
}

/* Against Indirect Target Selection, the branch goes through a thunk that has only the jump. */
static enum text_fit check_its_branch(struct text_check *c, const struct text_site *site, u32 reg)
{
	u64 target = branch_target(c, site->addr, text_check__built(c, site->addr), site->len);
	const struct text_sym *sym = text_symbols__find(&c->text->symbols, c->time, target);
	u8 expected[4], thunk[4];
	u32 len = put_indirect(expected, false, reg);

	if (!target)
		return TEXT_WRONG;
	if (!sym || !(sym->kind == TEXT_KIND_KERNEL ? strstarts(sym->name, "__x86_indirect_its_") :
						       !strcmp(sym->owner, "__builtin__its")))
		return text_check__stray(c, target);

	expected[len++] = X86_INT3;
	if (text_check__read(c, target, thunk, len) < len)
		return TEXT_UNSURE;
	return text_fit__if(!memcmp(thunk, expected, len));
}

/* Call depth tracking has two more arrays of retpolines, with @offset into the one that fits. */
static bool holds_tracking_retpoline(struct text_check *c, const struct text_site *site, u64 offset)
{
	const u8 *built = text_check__built(c, site->addr);
	u64 array = text_check__symbol(c, built[site->len - X86_BRANCH_LEN] == X86_CALL ?
				       "__x86_indirect_call_thunk_array" :
				       "__x86_indirect_jump_thunk_array");

	return array && holds_branch(c, site->addr, built, site->len, array + offset);
}

static enum text_fit check_retpoline(struct text_check *c, const struct text_site *site)
{
	u64 first = text_check__symbol(c, "__x86_indirect_thunk_rax");
	u64 size = text_check__symbol(c, "__x86_indirect_thunk_rcx") - first, reg;

	if (!size || site->len < X86_BRANCH_LEN)
		return TEXT_WRONG;
	reg = (x86_target(site->addr, text_check__built(c, site->addr), site->len) - first) / size;
	if (reg >= 16)
		return TEXT_WRONG;

	if (holds_indirect(c, site, reg, false) || holds_indirect(c, site, reg, true) ||
	    holds_tracking_retpoline(c, site, reg * size))
		return TEXT_RIGHT;
	return check_its_branch(c, site, reg);
}

static enum text_fit check_site(struct text_check *c, const struct text_site *site, u64 addr,
				struct text_finding *finding)
{
	static const u8 sealed_endbr[] = { 0x66, 0x0f, 0x1f, 0x00 };
	/* Its first instruction runs from a kprobe's slot, and the rest of it here never runs. */
	bool displaced = c->flags[site->addr - c->addr] & TEXT_CHECK_JUMP;

	switch ((int)site->kind) {
	case TEXT_SITE_JUMP_LABEL:
		return text_fit__if(holds_jump_label(c, site));
	case TEXT_SITE_FTRACE:
		return check_ftrace(c, site, finding);
	case TEXT_SITE_TRACER_CALL:
		return text_fit__if(is_kernel_function(c, call_target(c, site->addr)));
	case TEXT_SITE_GRAPH_JUMP:
		return text_fit__if(holds_branch(c, site->addr, &(u8){ X86_JMP }, site->len,
						 text_check__symbol(c, "ftrace_graph_caller")) ||
				    holds_branch(c, site->addr, &(u8){ X86_JMP }, site->len,
						 text_check__symbol(c, "ftrace_stub")));
	case TEXT_SITE_STATIC_CALL:
		return check_static_call(c, site);
	case TEXT_SITE_STATIC_TRAMPOLINE:
		return check_static_trampoline(c, site);
	case TEXT_SITE_ALTERNATIVE:
		return text_fit__if(holds_alternative(c, site, addr, finding));
	case TEXT_SITE_PARAVIRT:
		return text_fit__if((displaced && addr < site->addr + X86_BRANCH_LEN) ||
				    holds_paravirt(c, site));
	case TEXT_SITE_RETPOLINE:
		return max(check_retpoline(c, site),
			   text_fit__if(displaced && text_check__holds(c, site->addr,
				text_check__built(c, site->addr), site->len - 4)));
	case TEXT_SITE_RETURN:
		return text_fit__if(displaced || holds_return(c, site));
	case TEXT_SITE_LOCK:
		return text_fit__if(*text_check__built(c, addr) == X86_LOCK &&
				    *text_check__now(c, addr) == X86_DS);
	case TEXT_SITE_ENDBR:
		return text_fit__if(text_check__holds(c, site->addr, sealed_endbr, site->len));
	case TEXT_SITE_CONSTANT:
		return text_check__constant(c, site, ~0U);
	case TEXT_SITE_RELOCATION:
		return text_fit__if(
			holds_relocated(c, site->addr, text_check__built(c, site->addr)));
	default:
		return TEXT_WRONG;
	}
}

/* Any function may get a thunk, whenever it is first called, and any call may then go there. */
static bool is_call_tracking(struct text_check *c, u64 addr, struct text_finding *finding)
{
	u64 start = round_up(addr + 1, FUNCTION_ALIGN) - CALL_THUNK_LEN, thunk;
	const u8 *built;

	*finding = (struct text_finding){
		.addr = start, .len = CALL_THUNK_LEN, .kind = "call depth",
	};
	if (addr >= start && text_check__covers(c, start, CALL_THUNK_LEN) &&
	    !memchr_inv(text_check__built(c, start), X86_NOP, CALL_THUNK_LEN) &&
	    is_call_thunk(c, start))
		return true;

	finding->len = X86_BRANCH_LEN;
	for (start = addr - 1; addr - start < X86_BRANCH_LEN; start--) {
		if (!text_check__covers(c, start, X86_BRANCH_LEN))
			continue;
		built = text_check__built(c, start);
		finding->addr = start;
		thunk = x86_target(start, built, X86_BRANCH_LEN) - CALL_THUNK_LEN;
		if (*built == X86_CALL && holds_branch(c, start, built, X86_BRANCH_LEN, thunk) &&
		    is_call_thunk(c, thunk))
			return true;
	}
	return false;
}

/* Does the code at @slot begin as the slot of every optimized kprobe does? */
static bool is_detour(struct text_check *c, u64 slot)
{
	const struct text_sym *sym = text_symbols__find(&c->text->symbols, c->time, slot);
	u64 addr = text_check__symbol(c, "optprobe_template_entry");
	u8 bytes[4];
	const u8 *template = text_file__read(c->kernel, addr, sizeof(bytes));

	/* After a loss the page may have no name, but the last snapshot has its bytes. */
	if (sym ? sym->kind != TEXT_KIND_KPROBE : text_check__stray(c, slot) == TEXT_WRONG)
		return false;

	if (text_check__read(c, slot, bytes, sizeof(bytes)) < sizeof(bytes))
		return sym && text_check__slotless(c) == TEXT_UNSURE;
	return template && !memcmp(bytes, template, sizeof(bytes));
}

static void hide_probe(struct text_check *c, u64 addr)
{
	u64 start;

	/* The jump is a call if it replaces one, so its first bytes may not differ. */
	for (start = addr; addr - start < X86_BRANCH_LEN; start--) {
		if (text_check__covers(c, start, X86_BRANCH_LEN) &&
		    (*text_check__now(c, start) == X86_JMP ||
		     *text_check__now(c, start) == X86_CALL) &&
		    is_detour(c, x86_target(start, text_check__now(c, start), X86_BRANCH_LEN))) {
			text_check__hide(c, start, X86_BRANCH_LEN, TEXT_CHECK_JUMP);
			return;
		}
	}
	if (*text_check__now(c, addr) == X86_INT3)
		text_check__hide(c, addr, 1, TEXT_CHECK_BREAKPOINT);
}

/* But for its first byte, is the instruction at @addr the first @len bytes of @slot? */
static bool is_copy(struct text_check *c, u64 addr, const struct text_slot_copy *slot, u32 len)
{
	u8 moved[4];
	u32 at;

	if (len == 1 || text_check__holds(c, addr + 1, slot->bytes + 1, len - 1))
		return true;

	/* The copy of an operand that is relative to %rip has another displacement. */
	for (at = 2; at + 4 <= len; at++) {
		text_put_le(moved, text_le32(slot->bytes + at) + slot->addr - addr, 4);
		if (text_check__holds(c, addr + 1, slot->bytes + 1, at - 1) &&
		    text_check__holds(c, addr + at, moved, 4) &&
		    text_check__holds(c, addr + at + 4, slot->bytes + at + 4, len - at - 4))
			return true;
	}
	return false;
}

/* A slot has the displaced instruction, and then an INT3 or a jump back. */
static bool is_slot_for(struct text_check *c, u64 addr, const struct text_slot_copy *slot)
{
	u32 len;

	for (len = 1; len < slot->len; len++) {
		const u8 *next = slot->bytes + len;
		bool ends = *next == X86_INT3 ||
			    (*next == X86_JMP && len + X86_BRANCH_LEN <= slot->len &&
			     x86_target(slot->addr + len, next, X86_BRANCH_LEN) == addr + len);

		if (ends && *slot->bytes != X86_INT3 && is_copy(c, addr, slot, len))
			return text_check__displaces(c, addr, slot->bytes, 1);
	}
	return false;
}

static enum text_fit check_probe(struct text_check *c, u64 addr, bool jump)
{
	u8 byte;
	size_t i;

	for (i = 0; jump && i < X86_BRANCH_LEN; i++) {
		if (text_sites__is_reserved(c->sites, addr + i))
			return TEXT_WRONG;
	}
	/* It is a call just if it displaces one. At a patch site that may not be the built one. */
	if (jump && !text_sites__next(c->sites, addr, NULL) &&
	    (*text_check__now(c, addr) == X86_CALL) != (*text_check__built(c, addr) == X86_CALL))
		return TEXT_WRONG;
	if (jump)
		return text_check__read(c, x86_target(addr, text_check__now(c, addr),
						      X86_BRANCH_LEN),
					&byte, 1) ? TEXT_RIGHT : TEXT_UNSURE;

	for (i = 0; i < c->nr_slots; i++) {
		if (is_slot_for(c, addr, &c->slots[i]))
			return TEXT_RIGHT;
	}
	return text_check__slotless(c);
}

const struct text_arch_check text_check_x86 = {
	.slot_size		= KPROBE_SLOT_SIZE,
	.relocation_size	= 4,
	.check_site		= check_site,
	.is_unlisted_site	= is_call_tracking,
	.hide_probe		= hide_probe,
	.check_probe		= check_probe,
};

// SPDX-License-Identifier: GPL-2.0
/* Hooks whose handler is a BPF program. */
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/trace_events.h>

#include "internal.h"

void text_hook_set_prog(struct text_hook *hook, struct bpf_prog *prog)
{
	/* A program's own name is cut short. That of its function, if it has BTF, is not. */
	const char *name = prog->aux->name;
	const struct btf_type *func;

	if (prog->aux->func_info_cnt) {
		func = btf_type_by_id(prog->aux->btf, prog->aux->func_info[0].type_id);
		name = btf_name_by_offset(prog->aux->btf, func->name_off);
	}

	hook->prog = prog;
	hook->facts.info.prog_id = prog->aux->id;
	if (prog->aux->id)
		text_hook_set_handler(hook, "%s", name);
	else
		text_hook_set_handler(hook, "%ps", prog->bpf_func);

	if (prog->kprobe_override || prog->aux->max_tp_access ||
	    (IS_ENABLED(CONFIG_BPF_EVENTS) && bpf_prog_acts_on_tasks(prog)))
		hook->facts.info.flags |= TEXT_HOOK_CHANGES;
}

static enum text_hook_type type_of(const struct bpf_prog *prog)
{
	if (prog->type == BPF_PROG_TYPE_EXT)
		return TEXT_HOOK_FREPLACE;
	if (prog->type == BPF_PROG_TYPE_LSM)
		return TEXT_HOOK_LSM;
	if (prog->expected_attach_type == BPF_MODIFY_RETURN)
		return TEXT_HOOK_FMOD_RET;
	return prog->expected_attach_type == BPF_TRACE_FEXIT ? TEXT_HOOK_FEXIT : TEXT_HOOK_FENTRY;
}

void text_hook_trampoline(struct bpf_prog *prog, struct bpf_trampoline *tr)
{
	unsigned long func = (unsigned long)tr->func.addr;
	enum text_hook_type type = type_of(prog);
	struct text_hook *hook;

	guard(mutex)(&text_hooks_mutex);
	hook = text_hook_new(TEXT_WAY_TRAMPOLINE, TEXT_HOOK_KEY(prog, tr), type);
	hook->facts.addr = ftrace_location(func) ?: func;
	text_hook_set_prog(hook, prog);
	if (type != TEXT_HOOK_FENTRY && type != TEXT_HOOK_FEXIT)
		hook->facts.info.flags |= TEXT_HOOK_CHANGES;
	text_hook_add(hook, NULL);
}

void text_hook_claim_multi(struct bpf_prog *prog, struct ftrace_ops *ops, bool hooks_return)
{
	struct text_hook *hook;

	guard(mutex)(&text_hooks_mutex);
	hook = text_hook_new(TEXT_WAY_CLAIM, TEXT_HOOK_KEY(prog, ops),
			     hooks_return ? TEXT_HOOK_KRETPROBE_MULTI : TEXT_HOOK_KPROBE_MULTI);
	text_hook_set_prog(hook, prog);
	text_hook_add(hook, TEXT_HOOK_KEY(ops));
}

void text_hook_claim_raw_tp(struct bpf_prog *prog, struct tracepoint *tp, void *probe, void *data)
{
	struct text_hook *hook;

	guard(mutex)(&text_hooks_mutex);
	/* The second attachment will fail, and be released. */
	hook = text_hook_find(TEXT_HOOK_KEY(data, tp));
	if (hook) {
		hook->users++;
		return;
	}

	hook = text_hook_new(TEXT_WAY_CLAIM, TEXT_HOOK_KEY(data, tp), TEXT_HOOK_TRACEPOINT);
	text_hook_set_place(hook, "%s", tp->name);
	text_hook_set_prog(hook, prog);
	text_hook_add(hook, TEXT_HOOK_KEY(tp, probe, data));
}

void text_hook_set_link(const void *a, const void *b, u32 link_id)
{
	struct text_hook *hook;

	guard(mutex)(&text_hooks_mutex);
	hook = text_hook_find(TEXT_HOOK_KEY(a, b));
	if (hook)
		hook->facts.info.link_id = link_id;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Functions to hook, and the hooks that only a module can attach. Parameters:
 *
 *	attach	write the name of a kind; up to two hooks are attached at a time
 *	detach	write anything to detach the newest
 *	call	read to call hooks_outer(): its result, then for each hook the
 *		hits that saw the right callers, and those that did not
 *	hold	while this is set, hooks_target() spins until its task is killed
 *	tail	while this is set, hooks_target() is called through hooks_tail()
 *	every	write "ops|fprobe POINTER COUNT" to attach to an array of addresses
 */
#include <linux/error-injection.h>
#include <linux/fprobe.h>
#include <linux/ftrace.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/stacktrace.h>

#include "base.h"

#if defined(CONFIG_FPROBE) && defined(CONFIG_FUNCTION_ERROR_INJECTION) && \
	defined(CONFIG_RETURN_HOOKS)
#define OTHER_RESULT	40

/* Keeps the compiler from inlining the call or from knowing its result. */
#define CALL(function) ({ typeof(function) *f = function; OPTIMIZER_HIDE_VAR(f); f(); })

static bool hold, tail;
module_param(hold, bool, 0600);
module_param(tail, bool, 0600);

/* It has no arguments, so nothing keeps the result's register by accident. */
static noinline long hooks_target(void)
{
	while (READ_ONCE(hold) && !fatal_signal_pending(current)) {
		/* Tells the test that this function has its frame by now. */
		set_user_nice(current, 1);
		yield();
	}
	return 0;
}

static noinline long hooks_other(void)
{
	return OTHER_RESULT;
}

/* A jump, unless the kernel has frame pointers. */
static noinline long hooks_tail(void)
{
	return hooks_target();
}

static noinline long hooks_middle(void)
{
	return (tail ? CALL(hooks_tail) : CALL(hooks_target)) + 1;
}

static noinline long hooks_outer(void)
{
	return CALL(hooks_middle) + 1;
}

/* The kernel proper has a function of this name too. */
static noinline long read_zero(void)
{
	return 0;
}

static struct hook {
	const struct kind *kind;
	unsigned int right, wrong;
	union {
		struct ftrace_ops ops;
		struct kprobe kprobe;
		struct kretprobe kretprobe;
		struct fprobe fprobe;
	};
} hooks[2];
static int attached;

static notrace bool is_in(unsigned long addr, const char *function)
{
	char name[KSYM_SYMBOL_LEN];

	sprint_symbol_no_offset(name, addr);
	return strstarts(name, function);
}

static notrace void hit(struct hook *hook, bool right)
{
	unsigned long trace[32];
	int i, count = stack_trace_save(trace, ARRAY_SIZE(trace), 0);

	for (i = 0; i < count && !is_in(trace[i], "hooks_middle"); i++)
		;
	if (right && i + 1 < count && is_in(trace[i + 1], "hooks_outer"))
		hook->right++;
	else
		hook->wrong++;
}

static notrace void on_ops(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			   struct ftrace_regs *fregs)
{
	hit(container_of(ops, struct hook, ops), true);
}

static notrace void on_ops_override(unsigned long ip, unsigned long parent_ip,
				    struct ftrace_ops *ops, struct ftrace_regs *fregs)
{
	on_ops(ip, parent_ip, ops, fregs);
	ftrace_regs_set_return_value(fregs, OTHER_RESULT);
	ftrace_override_function_with_return(fregs);
}

static notrace void on_ops_redirect(unsigned long ip, unsigned long parent_ip,
				    struct ftrace_ops *ops, struct ftrace_regs *fregs)
{
	on_ops(ip, parent_ip, ops, fregs);
	ftrace_regs_set_instruction_pointer(fregs, (unsigned long)hooks_other);
}

static notrace int on_kprobe(struct kprobe *probe, struct pt_regs *regs)
{
	hit(container_of(probe, struct hook, kprobe), true);
	return 0;
}

static notrace int on_kprobe_override(struct kprobe *probe, struct pt_regs *regs)
{
	on_kprobe(probe, regs);
	regs_set_return_value(regs, OTHER_RESULT);
	override_function_with_return(regs);
	return 1;
}

static notrace int on_kretprobe(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	hit(container_of(get_kretprobe(instance), struct hook, kretprobe),
	    is_in(instruction_pointer(regs), "hooks_middle") &&
	    is_in(get_kretprobe_retaddr(instance), "hooks_middle"));
	return 0;
}

static notrace void on_fprobe_exit(FPROBE_PARAMS)
{
	hit(container_of(probe, struct hook, fprobe),
	    is_in(instruction_pointer(regs), "hooks_middle"));
}

static notrace fprobe_entry_result on_fprobe_override(FPROBE_PARAMS)
{
	regs_set_return_value(regs, OTHER_RESULT);
	override_function_with_return(regs);
	return FPROBE_GO_ON;
}

static notrace void ignore_ops(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			       struct ftrace_regs *fregs)
{
}

static const struct kind {
	const char *name;
	enum { OPS, KPROBE, KRETPROBE, FPROBE } mechanism;
	ftrace_func_t ops_func;
	unsigned long ops_flags;
	kprobe_pre_handler_t pre_handler;
	typeof(on_fprobe_override) *entry_handler;
	typeof(on_fprobe_exit) *exit_handler;
} kinds[] = {
	{ "ops", OPS, on_ops },
	{ "ops_override", OPS, on_ops_override, FTRACE_OPS_FL_IPMODIFY },
	{ "ops_redirect", OPS, on_ops_redirect, FTRACE_OPS_FL_IPMODIFY },
	{ "kprobe", KPROBE, .pre_handler = on_kprobe },
	{ "kprobe_override", KPROBE, .pre_handler = on_kprobe_override },
	{ "kretprobe", KRETPROBE },
	{ "fprobe", FPROBE, .exit_handler = on_fprobe_exit },
	{ "fprobe_override", FPROBE, .entry_handler = on_fprobe_override,
	  .exit_handler = on_fprobe_exit },
}, idle_ops = { "", OPS, ignore_ops }, idle_fprobe = { "", FPROBE };

static int register_hook(struct hook *hook, unsigned long *addrs, int count)
{
	const struct kind *kind = hook->kind;
	int err;

	switch (kind->mechanism) {
	case OPS:
		hook->ops.func = kind->ops_func;
		hook->ops.flags = kind->ops_flags;
		err = ftrace_set_filter_ips(&hook->ops, addrs, count, 0, 1) ?:
		      register_ftrace_function(&hook->ops);
		if (err)
			ftrace_free_filter(&hook->ops);
		return err;
	case KPROBE:
		hook->kprobe.addr = (void *)*addrs;
		hook->kprobe.pre_handler = kind->pre_handler;
		return register_kprobe(&hook->kprobe);
	case KRETPROBE:
		hook->kretprobe.kp.addr = (void *)*addrs;
		hook->kretprobe.handler = on_kretprobe;
		return register_kretprobe(&hook->kretprobe);
	default:
		hook->fprobe.entry_handler = kind->entry_handler;
		hook->fprobe.exit_handler = kind->exit_handler;
		return register_fprobe_ips(&hook->fprobe, addrs, count);
	}
}

static int add_hook(const struct kind *kind, unsigned long *addrs, int count)
{
	int err;

	if (attached == ARRAY_SIZE(hooks))
		return -ENOSPC;

	memset(&hooks[attached], 0, sizeof(*hooks));
	hooks[attached].kind = kind;
	err = register_hook(&hooks[attached], addrs, count);
	attached += !err;
	return err;
}

static int attach(const char *name, const struct kernel_param *param)
{
	unsigned long target = (unsigned long)hooks_target;
	int i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (sysfs_streq(name, kinds[i].name))
			return add_hook(&kinds[i], &target, 1);
	}
	return -ENOENT;
}

static int attach_to_every(const char *request, const struct kernel_param *param)
{
	unsigned long pointer, *addrs;
	unsigned int count;
	int err;

	if (sscanf(request, "%*s %lx %u", &pointer, &count) != 2)
		return -EINVAL;

	addrs = vmemdup_user((void __user *)pointer, array_size(count, sizeof(*addrs)));
	if (IS_ERR(addrs))
		return PTR_ERR(addrs);

	err = add_hook(strstarts(request, "ops") ? &idle_ops : &idle_fprobe, addrs, count);
	kvfree(addrs);
	return err;
}

static int detach(const char *unused, const struct kernel_param *param)
{
	struct hook *hook;

	if (!attached)
		return -ENOENT;

	hook = &hooks[--attached];
	switch (hook->kind->mechanism) {
	case OPS:
		unregister_ftrace_function(&hook->ops);
		ftrace_free_filter(&hook->ops);
		break;
	case KPROBE:
		unregister_kprobe(&hook->kprobe);
		break;
	case KRETPROBE:
		unregister_kretprobe(&hook->kretprobe);
		break;
	default:
		unregister_fprobe(&hook->fprobe);
	}
	return 0;
}

static int call(char *buf, const struct kernel_param *param)
{
	int i, len;

	for (i = 0; i < attached; i++)
		hooks[i].right = hooks[i].wrong = 0;

	len = sysfs_emit(buf, "%ld", CALL(hooks_outer) + CALL(read_zero));
	for (i = 0; i < attached; i++)
		len += sysfs_emit_at(buf, len, " %u %u", hooks[i].right, hooks[i].wrong);
	return len;
}

module_param_call(attach, attach, NULL, NULL, 0200);
module_param_call(every, attach_to_every, NULL, NULL, 0200);
module_param_call(detach, detach, NULL, NULL, 0200);
module_param_call(call, NULL, call, NULL, 0400);

static void __exit test_hooks_exit(void)
{
	while (attached)
		detach(NULL, NULL);
}
module_exit(test_hooks_exit);
#endif

MODULE_LICENSE("GPL");

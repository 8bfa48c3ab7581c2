// SPDX-License-Identifier: GPL-2.0
/*
 * Every kind of hook on one function, with every other kind, in both orders.
 * Each must fire once and see the real callers, and the function's caller must
 * get the right result. test_hooks.ko has the function.
 */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "lib/bpf_probe.h"

#define MODULE		"test_hooks"
#define TARGET		"hooks_target"
#define PARAMETERS	"/sys/module/" MODULE "/parameters/"
#define INSTANCE	TRACEFS "instances/hook_pairs/"
#define FTRACE_ENABLED	"/proc/sys/kernel/ftrace_enabled"

/* What hooks_target() returns, as it is and when replaced. Its two callers add 1 each. */
#define RESULT		0
#define OTHER_RESULT	40

#define ON_RETURN	0x01
#define REPLACES	0x02	/* overrides the function, or redirects it */
#define IS_KPROBE	0x04
#define IS_TRACER	0x08	/* what ftrace_enabled is there to switch off */

static const struct kind {
	const char *name;
	enum { IN_MODULE, BPF_KPROBE, BPF_MULTI, BPF_TRAMPOLINE, FUNCTION, GRAPH } way;
	int flags;
} kinds[] = {
	{ "ops", IN_MODULE, IS_TRACER },
	{ "kprobe", IN_MODULE, IS_KPROBE },
	{ "kretprobe", IN_MODULE, IS_KPROBE | ON_RETURN },
	{ "fprobe", IN_MODULE, ON_RETURN },
	{ "BPF kprobe", BPF_KPROBE, IS_KPROBE },
	{ "BPF kretprobe", BPF_KPROBE, IS_KPROBE | ON_RETURN },
	{ "kprobe_multi", BPF_MULTI, 0 },
	{ "kretprobe_multi", BPF_MULTI, ON_RETURN },
	{ "fentry", BPF_TRAMPOLINE, 0 },
	{ "fexit", BPF_TRAMPOLINE, ON_RETURN },
	{ "the function tracer", FUNCTION, IS_TRACER },
	{ "function_graph", GRAPH, IS_TRACER | ON_RETURN },
	{ "ops_override", IN_MODULE, IS_TRACER | REPLACES },
	{ "ops_redirect", IN_MODULE, IS_TRACER | REPLACES },
	{ "kprobe_override", IN_MODULE, IS_KPROBE | REPLACES },
	{ "fprobe_override", IN_MODULE, ON_RETURN | REPLACES },
};

#define for_each_kind(k) \
	for (const struct kind *k = kinds; k < kinds + ARRAY_SIZE(kinds); k++)

struct hook {
	const struct kind *kind;
	int map, link;
};

/* Hits that saw what they should, and those that did not. */
struct hits {
	int right, wrong;
};

static struct range middle, outer;

/* A module that was built against installed headers, without vmlinux, has no BTF. */
static bool can_attach(const struct kind *kind)
{
	return kind->way != BPF_TRAMPOLINE || !access("/sys/kernel/btf/" MODULE, F_OK);
}

static const struct kind *kind_named(const char *name)
{
	const struct kind *kind = kinds;

	while (strcmp(kind->name, name))
		kind++;
	return kind;
}

static struct range function_range(const struct kallsyms *all, const char *name)
{
	struct range range = { kallsyms_find(all, name), -1 };

	for_each_kallsym(sym, all) {
		if (sym->addr > range.start && sym->addr < range.end)
			range.end = sym->addr;
	}
	return range;
}

static bool is_in(uint64_t addr, struct range range)
{
	return addr >= range.start && addr < range.end;
}

static int try_attach(struct hook *hook)
{
	bool on_return = hook->kind->flags & ON_RETURN;
	const char *name = TARGET;

	switch (hook->kind->way) {
	case IN_MODULE:
		return try_append(PARAMETERS "attach", "%s", hook->kind->name);
	case BPF_KPROBE:
		return bpf_probe_kprobe(name, on_return, hook->map);
	case BPF_MULTI:
		return bpf_probe_multi(&name, NULL, 1, on_return, hook->map);
	case BPF_TRAMPOLINE:
		return bpf_probe_trampoline(on_return ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY, MODULE,
					    name, hook->map);
	case FUNCTION:
		return try_append(INSTANCE "current_tracer", "function");
	default:
		return try_append(TRACEFS "current_tracer", "function_graph");
	}
}

static bool attach(struct hook *hook, const struct kind *kind)
{
	hook->kind = kind;
	hook->link = try_attach(hook);
	if (hook->link < 0)
		ksft_print_msg("attaching %s: %s\n", kind->name, strerror(-hook->link));
	return hook->link >= 0;
}

static void detach(struct hook *hook)
{
	if (hook->kind->way == IN_MODULE)
		write_file(PARAMETERS "detach", "1");
	else if (hook->kind->way == FUNCTION)
		write_file(INSTANCE "current_tracer", "nop");
	else if (hook->kind->way == GRAPH)
		write_file(TRACEFS "current_tracer", "nop");
	else
		close(hook->link);
}

static struct hits bpf_hits(const struct hook *hook, int result)
{
	struct probe_report report = bpf_probe_report(hook->map);
	bool on_return = hook->kind->flags & ON_RETURN, right;
	int depth = !on_return;

	/* A trampoline's stack begins in the program. A probe's begins at its registers. */
	if (hook->kind->way == BPF_TRAMPOLINE) {
		while (depth < PROBE_STACK_DEPTH - 2 && !is_in(report.stack[depth], middle))
			depth++;
	}
	right = is_in(report.stack[depth], middle) && is_in(report.stack[depth + 1], outer);
	if (hook->kind->way == BPF_TRAMPOLINE && on_return)
		right &= report.result == (uint64_t)result;

	return right ? (struct hits){ report.hits, 0 } : (struct hits){ 0, report.hits };
}

static int count_in(const char *text, const char *word)
{
	int count = 0;

	for (; (text = strstr(text, word)); text++)
		count++;
	return count;
}

/* Reads and clears a trace, in which the function's line is right if it has @right. */
static struct hits trace_hits(const char *pipe, const char *right)
{
	int fd = open(pipe, O_RDONLY | O_NONBLOCK);
	char text[4096] = "";
	struct hits hits;

	if (fd < 0 || (read(fd, text, sizeof(text) - 1) < 0 && errno != EAGAIN))
		fail_errno(pipe);
	close(fd);
	hits.right = count_in(text, right);
	hits.wrong = count_in(text, TARGET) - hits.right;
	return hits;
}

/* A kprobe that overrides ends the call at once, for hooks that would come after it. */
static bool may_miss(const struct kind *kind, const struct kind *other)
{
	if (!(other->flags & IS_KPROBE) || !(other->flags & REPLACES))
		return false;
#ifdef __aarch64__
	return true;
#else
	return kind->flags & IS_KPROBE;
#endif
}

static bool call_is_right(const struct hook pair[2])
{
	int result = (pair[0].kind->flags | pair[1].kind->flags) & REPLACES ? OTHER_RESULT : RESULT;
	char *reply = read_file(PARAMETERS "call", NULL), *pos;
	long got = strtol(reply, &pos, 10);
	bool ok = got == result + 2;

	if (!ok)
		ksft_print_msg("%s, then %s: the result is %ld\n", pair[0].kind->name,
			       pair[1].kind->name, got);

	for (int i = 0; i < 2; i++) {
		const struct kind *kind = pair[i].kind;
		struct hits hits;

		if (kind->way == IN_MODULE) {
			hits.right = strtol(pos, &pos, 10);
			hits.wrong = strtol(pos, &pos, 10);
		} else if (kind->way == FUNCTION) {
			hits = trace_hits(INSTANCE "trace_pipe", TARGET " <-hooks_middle");
		} else if (kind->way == GRAPH) {
			/* Only a function that has returned has a duration. */
			hits = trace_hits(TRACEFS "trace_pipe", " us ");
		} else {
			hits = bpf_hits(&pair[i], result);
		}

		if (!hits.wrong && (hits.right ? hits.right == 1 : may_miss(kind, pair[!i].kind)))
			continue;
		ksft_print_msg("%s, then %s: %s had %d right hits and %d wrong\n",
			       pair[0].kind->name, pair[1].kind->name, kind->name, hits.right,
			       hits.wrong);
		ok = false;
	}
	free(reply);
	return ok;
}

/* A task that is ready to run, but is not running, has a stack that can be read. */
static bool waiting_task_has_its_callers(void)
{
	char path[40], *stack, *below;
	pid_t child;
	bool ok;

	write_file(PARAMETERS "hold", "1");
	child = fork();
	if (!child)
		_exit(!read_file(PARAMETERS "call", NULL));

	snprintf(path, sizeof(path), "/proc/%d/stack", child);
	while (getpriority(PRIO_PROCESS, child) != 1)
		sched_yield();
	stack = read_file(path, NULL);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	write_file(PARAMETERS "hold", "0");

	below = strstr(stack, "hooks_middle");
	ok = below && strstr(below, "hooks_outer");
	if (!ok)
		ksft_print_msg("the stack of a waiting task is\n%s", stack);
	free(stack);
	return ok;
}

static void forget_hits(const struct hook pair[2])
{
	bpf_probe_report(pair[0].map);
	bpf_probe_report(pair[1].map);
	write_file(TRACEFS "trace", "\n");
}

static bool can_pair(const struct kind *first, const struct kind *second)
{
	return !(first->flags & second->flags & REPLACES) &&
	       (first != second || first->way < FUNCTION);
}

static bool works_with_all(struct hook pair[2], const struct kind *first)
{
	bool ok = attach(&pair[0], first);

	if (!ok)
		return false;

	for_each_kind(second) {
		if (!can_attach(second) || !can_pair(first, second))
			continue;
		if (!attach(&pair[1], second)) {
			ok = false;
			continue;
		}

		if ((first->flags & second->flags & ON_RETURN) &&
		    !((first->flags | second->flags) & REPLACES)) {
			ok &= waiting_task_has_its_callers();
			forget_hits(pair);
		}
		ok &= call_is_right(pair);
		detach(&pair[1]);
	}
	detach(&pair[0]);
	return ok;
}

/* fexit after fentry changes a trampoline that already shares its function. */
static bool trampoline_grows_under_override(struct hook pair[2], const struct kind *replacing)
{
	int fentry;
	bool ok;

	if (!attach(&pair[0], replacing))
		return false;

	fentry = bpf_probe_trampoline(BPF_TRACE_FENTRY, MODULE, TARGET, -1);
	ok = fentry >= 0 && attach(&pair[1], kind_named("fexit"));
	if (ok) {
		ok = call_is_right(pair);
		detach(&pair[1]);
	}
	close(fentry);
	detach(&pair[0]);
	return ok;
}

/* In one of the orders, the probe's record lies between two of function_graph. */
static bool stacks_pass_a_tail_call(struct hook pair[2])
{
	const struct kind *both[] = { kind_named("function_graph"), kind_named("kretprobe") };
	bool ok = true;

	write_file(TRACEFS "set_ftrace_filter", TARGET " hooks_tail");
	write_file(PARAMETERS "tail", "1");
	for (int i = 0; i < 2; i++) {
		if (!attach(&pair[0], both[i]) || !attach(&pair[1], both[!i]))
			return false;
		ok &= waiting_task_has_its_callers();
		detach(&pair[1]);
		detach(&pair[0]);
	}
	write_file(PARAMETERS "tail", "0");
	return ok;
}

/* arm64's kprobes do not use ftrace. */
static bool needs_ftrace(const struct kind *kind)
{
#ifdef __aarch64__
	return !(kind->flags & IS_KPROBE);
#else
	return true;
#endif
}

static bool probes_outlast_ftrace_enabled(struct hook *hook)
{
	int lsm = bpf_probe_trampoline(BPF_LSM_MAC, "", "bpf_lsm_inode_mkdir", -1);
	bool ok = lsm >= 0 && try_append(FTRACE_ENABLED, "0") == -EBUSY;

	close(lsm);
	for_each_kind(kind) {
		if (!can_attach(kind) || !needs_ftrace(kind) ||
		    (kind->flags & (IS_TRACER | REPLACES)))
			continue;

		/* Neither may come after the other. */
		write_file(FTRACE_ENABLED, "0");
		hook->kind = kind;
		hook->link = try_attach(hook);
		if (hook->link >= 0) {
			ksft_print_msg("%s attaches while ftrace is off\n", kind->name);
			detach(hook);
			ok = false;
		}

		write_file(FTRACE_ENABLED, "1");
		if (!attach(hook, kind))
			return false;
		if (try_append(FTRACE_ENABLED, "0") != -EBUSY) {
			ksft_print_msg("ftrace goes off under %s\n", kind->name);
			ok = false;
		}
		write_file(FTRACE_ENABLED, "1");
		detach(hook);
	}
	return ok;
}

int main(void)
{
	struct kallsyms all;
	struct hook pair[2];

	start_tests(ARRAY_SIZE(kinds) + 3);
	setpriority(PRIO_PROCESS, 0, 0);
	load_module(MODULE, "");
	kallsyms_read(&all);
	middle = function_range(&all, "hooks_middle");
	outer = function_range(&all, "hooks_outer");
	for (int i = 0; i < 2; i++)
		pair[i].map = bpf_array(sizeof(struct probe_report), 1);

	if (mkdir(INSTANCE, 0700))
		fail_errno(INSTANCE);
	write_file(INSTANCE "set_ftrace_filter", TARGET);
	write_file(TRACEFS "set_ftrace_filter", TARGET);
	run_on_cpu(0);

	for_each_kind(first) {
		if (can_attach(first))
			ksft_test_result(works_with_all(pair, first), "%s, then each other hook\n",
					 first->name);
		else
			ksft_test_result_skip("%s: the module has no BTF\n", first->name);
	}
	if (can_attach(kind_named("fexit")))
		ksft_test_result(trampoline_grows_under_override(pair, kind_named("ops_override")),
				 "fexit joins fentry on an overridden function\n");
	else
		ksft_test_result_skip("fexit joins fentry: the module has no BTF\n");
	ksft_test_result(stacks_pass_a_tail_call(pair), "stacks pass a hooked tail call\n");
	ksft_test_result(probes_outlast_ftrace_enabled(pair),
			 "ftrace_enabled=0 stops no probe in silence\n");

	rmdir(INSTANCE);
	reset_tracing();
	unload_module(MODULE);
	return ksft_get_fail_cnt() ? KSFT_FAIL : KSFT_PASS;
}

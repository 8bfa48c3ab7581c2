// SPDX-License-Identifier: GPL-2.0
/* Under every tracer and probe, sampled stacks of a system call reach its entry. */
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "lib/bpf.h"
#include "lib/btf.h"
#include "lib/generators.h"

#define SAMPLES		400
#define PERIOD_NS	3000000
#define BUFFER_SIZE	(4 << 20)

#ifdef __aarch64__
#define UNAME		"__arm64_sys_newuname"
#define ENTRY_PREFIX	"el0t_64_sync"
#else
#define UNAME		"__x64_sys_newuname"
#define ENTRY_PREFIX	"entry_SYSCALL_64"
#endif

struct sample {
	struct perf_event_header header;
	uint64_t count, ips[];
	/* Then the ABI of user space, and its first register. */
};

static struct kallsyms all;
static struct range entry;
static int link_fd = -1;

/* From the first symbol with the prefix to the end of the last. */
static void find_entry(void)
{
	for_each_kallsym(sym, &all) {
		if (strncmp(sym->name, ENTRY_PREFIX, strlen(ENTRY_PREFIX)) ||
		    strstr(sym->name, "_handler"))
			continue;
		entry.start = entry.start ?: sym->addr;
		entry.end = sym[1].addr;
	}
}

static const char *name_of(uint64_t ip)
{
	const struct kallsym *best = all.syms;

	for_each_kallsym(sym, &all) {
		if (sym->addr <= ip && sym->addr >= best->addr)
			best = sym;
	}
	return best->name;
}

/* x86 enters by the same code from either mode, but marks a system call that is under way. */
static bool ends_at_interrupt_of_user(const struct sample *sample)
{
	const char *name = name_of(sample->ips[sample->count - 1]);
	int64_t ax = sample->ips[sample->count + 1];

	if (strstr(name, "asm_sysvec_") || strstr(name, "asm_exc_") ||
	    !strcmp(name, "asm_common_interrupt"))
		return ax != -ENOSYS;
	return !strcmp(name, "el0t_64_irq");
}

static bool reaches_entry(const struct sample *sample, bool explain)
{
	for (size_t i = 0; i < sample->count; i++) {
		if (sample->ips[i] >= entry.start && sample->ips[i] < entry.end)
			return true;
	}
	/* An interrupt or a page fault in user space has no system call to reach. */
	if (sample->count > 1 && ends_at_interrupt_of_user(sample))
		return true;

	if (explain && sample->count > 1)
		ksft_print_msg("from %s, stopped at %s\n", name_of(sample->ips[1]),
			       name_of(sample->ips[sample->count - 1]));
	return false;
}

static bool stacks_are_whole(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = PERIOD_NS, .disabled = 1, .sample_regs_user = 1,
		.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER,
		.exclude_user = 1, .exclude_callchain_user = 1,
	};
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	size_t size = getpagesize() + BUFFER_SIZE, pos = 0, samples = 0, broken = 0;
	struct perf_event_mmap_page *page;
	const struct sample *taken[SAMPLES];
	struct utsname name;

	page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
	if (page == MAP_FAILED)
		fail_errno("perf_event_open");

	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	while (samples < SAMPLES) {
		const struct sample *sample = (void *)((char *)page + page->data_offset + pos);

		uname(&name);
		if (pos == __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE))
			continue;
		if (sample->header.type == PERF_RECORD_SAMPLE)
			taken[samples++] = sample;
		pos += sample->header.size;
	}
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);

	kallsyms_free(&all);
	kallsyms_read(&all);
	for (size_t i = 0; i < SAMPLES; i++)
		broken += !reaches_entry(taken[i], broken < 10);
	munmap(page, size);
	close(fd);

	ksft_print_msg("%zu of %d stacks are broken\n", broken, SAMPLES);
	return !broken;
}

static bool attached(int fd)
{
	link_fd = fd;
	return fd >= 0;
}

/* Not every function: with the sampling interrupt traced too, little else would run. */
static bool trace(const char *tracer)
{
	write_file(TRACEFS "set_ftrace_filter", "*newuname down_read up_read *syscall* *svc*");
	write_file(TRACEFS "current_tracer", "%s", tracer);
	return true;
}

static bool function(void)
{
	return trace("function");
}

static bool function_graph(void)
{
	return trace("function_graph");
}

static bool kprobes(void)
{
	add_kprobe("entry", UNAME, 0);
	add_kprobe("down", "down_read", 8);
	add_kprobe("up", "up_read", 8);
	/* Let x86 optimize them. */
	usleep(500000);
	return true;
}

#ifdef __x86_64__
static bool trapping_kprobes(void)
{
	write_file("/proc/sys/debug/kprobes-optimization", "0");
	return kprobes();
}
#endif

static bool kretprobe(void)
{
	write_file(TRACEFS "kprobe_events", "r:exit down_read\n");
	write_file(TRACEFS "events/kprobes/exit/enable", "1");
	return true;
}

static bool fentry(void)
{
	return attached(try_bpf_trampoline(UNAME, BPF_TRACE_FENTRY));
}

static bool fexit(void)
{
	return attached(try_bpf_trampoline(UNAME, BPF_TRACE_FEXIT));
}

static bool kprobe_multi(void)
{
	return attached(try_kprobe_multi("down_read", false));
}

static bool kretprobe_multi(void)
{
	return attached(try_kprobe_multi("down_read", true));
}

static bool all_return_hooks(void)
{
	return function_graph() && kretprobe() && kretprobe_multi();
}

static bool seccomp_filters(void)
{
	for (int i = 0; i < 8; i++)
		add_seccomp_filter(i);
	return true;
}

#define TRACER(function) { #function, function }

static const struct {
	const char *name;
	bool (*start)(void);
} tracers[] = {
	TRACER(function), TRACER(function_graph), TRACER(kprobes),
#ifdef __x86_64__
	TRACER(trapping_kprobes),
#endif
	TRACER(kretprobe), TRACER(fentry), TRACER(fexit), TRACER(kprobe_multi),
	TRACER(kretprobe_multi), TRACER(all_return_hooks),
	/* Last, as they stay. */
	TRACER(seccomp_filters),
};

/* The verifier drops the exit, so the call returns to the byte after the program. */
static void test_throw_at_the_end(void)
{
	const char *name = "a BPF program may end in bpf_throw()";
	const uint32_t id = btf_function_id("", "bpf_throw"), verdict = 7;
	const struct bpf_insn insns[] = {
		INSN_MOV(BPF_REG_1, verdict),
		INSN(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, id),
		INSN_EXIT,
	};
	union bpf_attr attr;
	int prog;

	if (!id) {
		ksft_test_result_skip("%s: this kernel has no BPF exceptions\n", name);
		return;
	}

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_SCHED_CLS;
	prog = try_load_bpf(attr, "thrower", insns, ARRAY_SIZE(insns));
	ksft_test_result(prog >= 0 && bpf_run_filter(prog, 1) == verdict, "%s\n", name);
	close(prog);
}

int main(void)
{
	start_tests(ARRAY_SIZE(tracers) + 1);
	kallsyms_read(&all);
	find_entry();

	for (size_t i = 0; i < ARRAY_SIZE(tracers); i++) {
		ksft_test_result(tracers[i].start() && stacks_are_whole(), "under %s\n",
				 tracers[i].name);
		close(link_fd);
		link_fd = -1;
		reset_tracing();
		try_append("/proc/sys/debug/kprobes-optimization", "1");
	}
	test_throw_at_the_end();
	return ksft_get_fail_cnt() ? KSFT_FAIL : KSFT_PASS;
}

// SPDX-License-Identifier: GPL-2.0
/* Every patch site, in the kernel and in a module, has its ftrace_ops literal. */
#include <endian.h>
#include <inttypes.h>
#include <string.h>

#include "lib/kernel.h"

#define BTI_C		0xd503245f
#define MOV_X9_LR	0xaa1e03e9
#define NR_TESTS	4

static struct kallsyms all;

/* Where the trampoline will look, or 0 if @func has no patch site. */
static uint64_t literal_of(uint64_t func)
{
	uint32_t insns[2];
	int mov;

	if (!kcore_read(func, insns, sizeof(insns)))
		return 0;
	mov = le32toh(insns[0]) == BTI_C;
	return le32toh(insns[mov]) == MOV_X9_LR ? ((func + 4 * mov + 8) & ~7ULL) - 16 : 0;
}

static size_t count_traceable(void)
{
	char *list = read_file(TRACEFS "available_filter_functions", NULL);
	size_t count = 0;

	for (char *line = list; *line; line = strchr(line, '\n') + 1)
		count++;
	free(list);
	return count;
}

static bool all_literals_are(const char *ops_name)
{
	uint64_t init_start = kallsyms_find(&all, "__init_begin");
	uint64_t init_end = kallsyms_find(&all, "__init_end");
	uint64_t ops = kallsyms_find(&all, ops_name), previous = 0;
	size_t sites = 0, wrong = 0, traceable = count_traceable();

	for_each_kallsym(sym, &all) {
		uint64_t literal, value;

		if (!strchr("tTwW", sym->type) || sym->name[0] == '$' || sym->addr == previous ||
		    (sym->addr >= init_start && sym->addr < init_end))
			continue;
		/* A kprobe's slot may hold a copy of a site's MOV. */
		if (!strcmp(sym->name, "kprobe_insn_page"))
			continue;
		/* Hooks are timed on this one, so tracers are kept off it. */
		if (!strcmp(sym->name, "text_cost_target"))
			continue;
		previous = sym->addr;
		literal = literal_of(sym->addr);
		if (!literal)
			continue;
		sites++;
		if ((!kcore_read(literal, &value, sizeof(value)) || value != ops) && wrong++ < 5)
			ksft_print_msg("%s has %" PRIx64 "\n", sym->name, value);
	}

	/* The rest are weak functions that were overridden: sites without a symbol. */
	ksft_print_msg("%zu of %zu traceable functions seen, %zu wrong\n", sites, traceable, wrong);
	return !wrong && sites > traceable * 95 / 100;
}

static bool literal_refuses_probes(void)
{
	uint64_t literal = literal_of(kallsyms_find(&all, "vfs_write"));

	return try_append(TRACEFS "kprobe_events", "p %#" PRIx64 "\n", literal) == -EINVAL &&
	       try_append(TRACEFS "kprobe_events", "p %#" PRIx64 "\n", literal + 4) == -EINVAL &&
	       !try_append(TRACEFS "kprobe_events", "p vfs_write\n");
}

static void test_literals(void)
{
	/* Idle sites may remember a tracer, until ftrace is switched off under one. */
	write_file(TRACEFS "current_tracer", "function");
	write_file("/proc/sys/kernel/ftrace_enabled", "0");
	ksft_test_result(all_literals_are("ftrace_list_ops"), "every idle site has a literal\n");
	write_file("/proc/sys/kernel/ftrace_enabled", "1");
	ksft_test_result(all_literals_are("global_ops"), "every traced site points at its ops\n");
	reset_tracing();
	ksft_test_result(literal_refuses_probes(), "a kprobe on a literal is refused\n");
	reset_tracing();
	ksft_test_result(try_load_module("test_old_layout", "") == -ENOEXEC,
			 "a module without room for literals is refused\n");
}

int main(void)
{
	start_tests(NR_TESTS);
	load_module("test_target", "");
	kallsyms_read(&all);

	if (kallsyms_find(&all, "ftrace_site_table_reserve")) {
		for (int i = 0; i < NR_TESTS; i++)
			ksft_test_result_skip("this kernel has a table in place of literals\n");
	} else {
		test_literals();
	}

	unload_module("test_target");
	return ksft_get_fail_cnt() ? KSFT_FAIL : KSFT_PASS;
}

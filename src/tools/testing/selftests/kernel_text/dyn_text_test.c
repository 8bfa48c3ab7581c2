// SPDX-License-Identifier: GPL-2.0
/* Whatever generates code names it and records it, in order, and no page is left out. */
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "lib/dyn_text.h"
#include "lib/generators.h"

#define PAGE		4096ULL
#define JIT_COUNT	"/sys/module/tiny_jit/parameters/count"

#ifdef __aarch64__
#define UNAME		"__arm64_sys_newuname"
#define TRAP_WORD	0xd4202000
#else
#define UNAME		"__x64_sys_newuname"
#define TRAP_WORD	0xcccccccc
#endif

static struct records records;
static int fd, filter;

static void load_target(void)
{
	load_module("test_target", "");
}

static void unload_target(void)
{
	unload_module("test_target");
}

static void load_program(void)
{
	fd = bpf_filter("short_lived", 0);
}

static void attach_socket_filter(void)
{
	fd = classic_socket_filter();
}

static void attach_trampoline(void)
{
	fd = try_bpf_trampoline(UNAME, BPF_TRACE_FEXIT);
}

static void close_fd(void)
{
	close(fd);
}

/* The child lives until the pipe is closed. */
static void start_confined_child(void)
{
	int ready[2], hold[2];
	char byte;

	if (pipe(ready) || pipe(hold))
		fail_errno("pipe");
	if (!fork()) {
		close(hold[1]);
		if (setuid(65534))
			_exit(1);
		add_seccomp_filter(0);
		close(ready[1]);
		_exit(read(hold[0], &byte, 1));
	}
	close(ready[1]);
	if (read(ready[0], &byte, 1))
		fail_errno("read");
	fd = hold[1];
}

static void end_confined_child(void)
{
	close(fd);
	wait(NULL);
}

static void add_struct_ops(void)
{
	fd = struct_ops_map();
}

static void drop_struct_ops(void)
{
	drop_struct_ops_map(fd);
}

static void start_jit(void)
{
	load_module("tiny_jit", "count=1000");
	free(read_file(JIT_COUNT, NULL));
}

static void stop_jit(void)
{
	unload_module("tiny_jit");
}

#ifdef __x86_64__
static void trace_in_instance(void)
{
	mkdir(TRACEFS "instances/one", 0700);
	write_file(TRACEFS "instances/one/set_ftrace_filter", "vfs_mkdir");
	write_file(TRACEFS "instances/one/current_tracer", "function");
}

static void remove_instance(void)
{
	rmdir(TRACEFS "instances/one");
}
#endif

static const struct generator {
	const char *what;
	void (*make)(void);
	void (*undo)(void);
	/* The start of its name in records, and in the listing if that differs. */
	const char *symbol, *listed;
	const char *owner;
} generators[] = {
	{ "a module", load_target, unload_target, "test_target_leaf", "test_target",
	  "test_target" },
	{ "a BPF program", load_program, close_fd, "bpf_prog_", NULL, "bpf" },
	{ "a BPF trampoline", attach_trampoline, close_fd, "bpf_trampoline_", NULL, "bpf" },
	{ "a socket filter", attach_socket_filter, close_fd, "bpf_classic_", NULL, "bpf" },
	{ "a user's seccomp filter", start_confined_child, end_confined_child, "bpf_classic_", NULL,
	  "bpf" },
	{ "struct_ops", add_struct_ops, drop_struct_ops,
	  "_tcp_congestion_ops_ssthresh", NULL, "bpf" },
	{ "the sample JIT", start_jit, stop_jit, "count_1000", NULL, "tiny_jit" },
#ifdef __x86_64__
	{ "an ftrace trampoline", trace_in_instance, remove_instance, "ftrace_trampoline", NULL,
	  "__builtin__ftrace" },
#endif
};

static const struct generator *current;

static const struct record *find_name(const char *part, bool unregister)
{
	for_each_record(r, &records) {
		if (r->type == PERF_RECORD_KSYMBOL && r->unregister == unregister &&
		    strstr(r->name, part))
			return r;
	}
	return NULL;
}

static const struct record *find_bytes(uint64_t addr, bool leaving)
{
	for_each_record(r, &records) {
		if (r->type == PERF_RECORD_TEXT_POKE && !(leaving ? r->new_len : r->old_len) &&
		    addr - r->addr < (uint64_t)r->old_len + r->new_len)
			return r;
	}
	return NULL;
}

static bool is_in_kallsyms(const struct record *name, const char *owner)
{
	struct kallsyms all;
	bool found = false;

	kallsyms_read(&all);
	for_each_kallsym(sym, &all)
		found |= sym->addr == name->addr && !strcmp(sym->name, name->name) &&
			 !strcmp(sym->owner, owner) && sym->type == 't';
	kallsyms_free(&all);
	return found;
}

static bool printk_names(const struct record *name)
{
	char *printed = kernel_symbolize(name->addr + 4), wanted[200];
	bool ok;

	snprintf(wanted, sizeof(wanted), "%s+0x4/", name->name);
	ok = !strncmp(printed, wanted, strlen(wanted));
	free(printed);
	return ok;
}

static void undo_and_wait(void)
{
	current->undo();
	wait_until_unlisted(current->listed ?: current->symbol);
}

#define REQUIRE(condition)							\
	({									\
		bool holds = condition;						\
										\
		if (!holds)							\
			ksft_print_msg("line %d: %s\n", __LINE__, #condition);	\
		holds;								\
	})

static bool comes_and_goes(const struct generator *generator)
{
	/* Any task can load a classic filter, and older perfs need kallsyms to keep still. */
	bool has_line = strcmp(generator->symbol, "bpf_classic_");
	const struct record *name, *bytes;
	bool ok;

	current = generator;
	ok = REQUIRE(replays_all_text(generator->make, &records));
	name = find_name(generator->symbol, false);
	bytes = name ? find_bytes(name->addr, false) : NULL;
	ok = ok && REQUIRE(bytes && name < bytes) &&
	     REQUIRE(is_in_kallsyms(name, generator->owner) == has_line) &&
	     REQUIRE(printk_names(name));

	ok &= REQUIRE(replays_all_text(undo_and_wait, &records));
	name = find_name(generator->symbol, true);
	bytes = name ? find_bytes(name->addr, true) : NULL;
	return ok && REQUIRE(bytes && bytes < name) &&
	       REQUIRE(!is_in_kallsyms(name, generator->owner));
}

static bool init_text_goes_first(void)
{
	const struct record *came, *went;
	bool ok = replays_all_text(load_target, &records);

	came = find_name("test_target_init", false);
	went = find_name("test_target_init", true);
	ok = ok && REQUIRE(came && went && came->addr == went->addr) &&
	     REQUIRE(!strcmp(came->owner, "test_target")) &&
	     REQUIRE(find_bytes(came->addr, false) && find_bytes(came->addr, true)) &&
	     REQUIRE(!find_name("test_target_leaf", true));
#ifdef __aarch64__
	ok = ok && REQUIRE(find_name("module_plt", false) && find_name("module_ftrace_plt", false));
#endif
	unload_target();
	return ok;
}

static void fail_to_load(void)
{
	try_load_module("test_target", "refuse=1");
	try_load_module("test_target", "refuse=perhaps");
	try_load_module("tiny_jit", "count=5 count=0");
}

static bool failed_loads_leave_nothing(void)
{
	bool ok = replays_all_text(fail_to_load, &records);
	long names = 0, bytes = 0;

	for_each_record(r, &records) {
		if (r->type == PERF_RECORD_KSYMBOL)
			names += r->unregister ? -1 : 1;
		else
			bytes += r->new_len - r->old_len;
	}
	return ok && REQUIRE(find_name("test_target_init", true) && !names && !bytes) &&
	       wait_until_unlisted("test_target") && wait_until_unlisted("count_");
}

/* Init text is remembered while a tracer is on. Generate code until some lands on it. */
static bool live_code_wins(void)
{
	const struct dyn_text *jit;
	struct listing listing;
	struct kallsyms all;
	uint64_t init;
	char *printed;
	bool ok;

	load_module("tiny_jit", "");
	write_file(TRACEFS "set_ftrace_filter", "vfs_mkdir");
	write_file(TRACEFS "current_tracer", "function");
	load_module("test_large_init", "");
	sleep(1);
	kallsyms_read(&all);
	init = kallsyms_find(&all, "test_large_init");
	kallsyms_free(&all);

	/* Its one function spans all the pages that the JIT is likely to get. */
	ok = false;
	for (int count = 1; init && !ok && count < 20; count++) {
		write_file(JIT_COUNT, "%d", count);
		listing_read(&listing);
		jit = listing_find(&listing, "count_");
		ok = jit->range.start - (init & -PAGE) < 16 * PAGE;
	}

	if (REQUIRE(ok)) {
		printed = kernel_symbolize(jit->range.end - 1);
		kallsyms_read(&all);
		ok = REQUIRE(!strncmp(printed, "count_", 6)) &&
		     REQUIRE(!kallsyms_find(&all, "test_large_init"));
	}
	reset_tracing();
	unload_module("test_large_init");
	stop_jit();
	return ok;
}

/* Not all text has a line in /proc/kallsyms, but %pS knows all of it. */
static bool prints_as_its_name(const struct dyn_text *text)
{
	char *name = kernel_symbolize(text->range.start);
	bool same = !strncmp(name, text->name, strlen(text->name));

	free(name);
	return same;
}

static bool is_named(uint64_t page, const struct kallsyms *all, const struct listing *listing)
{
	static struct range kernel, alias;

	if (!kernel.start) {
		kernel.start = kallsyms_find(all, "_stext");
		kernel.end = kallsyms_find(all, "_etext");
		alias.start = kallsyms_find(all, "__alias___entry_tramp_text_start");
		alias.end = kallsyms_find(all, "__alias___entry_tramp_text_end");
	}
	if ((page >= kernel.start && page < kernel.end) ||
	    (page >= alias.start && page < alias.end))
		return true;

	for_each_dyn_text(text, listing) {
		if (text->range.start >= page + PAGE || text->range.end <= page)
			continue;
		for_each_kallsym(sym, all) {
			if (sym->addr >= text->range.start && sym->addr < text->range.end &&
			    !strcmp(sym->owner, text->owner))
				return true;
		}
		if (prints_as_its_name(text))
			return true;
	}
	return false;
}

/* The unused part of a BPF program pack: INT3 or BRK, or the zeroes that are UDF on arm64. */
static bool is_trap_filler(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return (word == TRAP_WORD || (!word && TRAP_WORD != 0xcccccccc)) &&
	       !memcmp(bytes, bytes + sizeof(word), PAGE - sizeof(word));
}

static bool every_page_is_named(void)
{
	size_t pages = 0, filler = 0, bad = 0, count;
	struct listing listing;
	struct range *ranges;
	struct kallsyms all;
	int fds[ARRAY_SIZE(generators)];
	uint8_t bytes[PAGE];

	for (size_t i = 0; i < ARRAY_SIZE(generators); i++) {
		generators[i].make();
		fds[i] = fd;
	}
	bpf_trace_filter(filter);
	add_kprobe("slot", "vfs_statx", 8);
	write_file(TRACEFS "set_ftrace_filter", "vfs_*");
	write_file(TRACEFS "current_tracer", "function");
	sleep(2);

	kallsyms_read(&all);
	listing_read(&listing);
	count = executable_ranges(&ranges);
	for (size_t i = 0; i < count; i++) {
		for (uint64_t page = ranges[i].start; page < ranges[i].end; page += PAGE, pages++) {
			bool readable = kcore_read(page, bytes, PAGE);

			if (readable && is_named(page, &all, &listing))
				continue;
			if (readable && is_trap_filler(bytes))
				filler++;
			else if (bad++ < 5)
				ksft_print_msg("%" PRIx64 " has no %s\n", page,
					       readable ? "name" : "kcore mapping");
		}
	}
	ksft_print_msg("%zu executable pages: %zu of traps, %zu unaccounted for\n", pages, filler,
		       bad);

	reset_tracing();
	for (size_t i = ARRAY_SIZE(generators); i--;) {
		fd = fds[i];
		generators[i].undo();
	}
	return pages > 100 && !bad && REQUIRE(listing_find(&listing, "kprobe_"));
}

static bool dispatcher_replays(void)
{
	/* The second run rewrites the page that the first has made. */
	return replays_all_text(use_dispatcher, &records) &&
	       replays_all_text(use_dispatcher, &records);
}

int main(void)
{
	start_tests(ARRAY_SIZE(generators) + 5);

	for (size_t i = 0; i < ARRAY_SIZE(generators); i++) {
		/* Let what the last one left go away. */
		wait_until_unlisted("bpf_prog_");
		ksft_test_result(comes_and_goes(&generators[i]), "%s comes and goes\n",
				 generators[i].what);
	}
	ksft_test_result(init_text_goes_first(), "init text leaves after init\n");
	ksft_test_result(failed_loads_leave_nothing(), "failed loads leave nothing behind\n");
	ksft_test_result(live_code_wins(), "freed init text does not shadow live code\n");
	ksft_test_result(dispatcher_replays(), "an XDP program replays, with its dispatcher\n");

	filter = bpf_filter("traced", 0);
	ksft_test_result(every_page_is_named(), "every executable page is named and in kcore\n");
	return ksft_get_fail_cnt() ? KSFT_FAIL : KSFT_PASS;
}

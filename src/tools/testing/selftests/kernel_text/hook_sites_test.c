// SPDX-License-Identifier: GPL-2.0
/*
 * Each way of attaching to a function patches the site at its entry, as read
 * from /proc/kcore, for every function in available_filter_functions.
 *
 * A name in a filter and an fentry program take one function at a time, which is
 * slow. They get those of modules, those that dead code follows, and one in
 * $HOOK_SITES_STRIDE of the rest.
 */
#include <inttypes.h>
#include <string.h>

#include "lib/bpf_probe.h"

#define MODULE		"test_hooks"
#define PARAMETERS	"/sys/module/" MODULE "/parameters/"

static struct function {
	const struct kallsym *sym;
	/* An overridden weak function follows it, without a symbol. */
	bool before_dead_code;
} *functions;
static size_t count, listed;

static struct kallsyms all;
static uint64_t *addrs;
static const char **names;
static size_t name_count;

#define for_each_function(f) for (struct function *f = functions; f < functions + count; f++)

#ifdef __aarch64__
#define BTI_C		0xd503245f
#define NOP		0xd503201f
#define MOV_X9_LR	0xaa1e03e9

/* Whether @addr begins with a patch site, and if so whether that is a call. */
static bool has_site(uint64_t addr, bool *calls)
{
	uint32_t insns[3], *site = insns;

	if (!kcore_read(addr, insns, sizeof(insns)))
		return false;
	site += *site == BTI_C;
	*calls = site[1] >> 26 == 0x25;
	return site[0] == MOV_X9_LR;
}

/* A site after the first, which ftrace has set up or has left as NOPs. */
static bool has_second_site(const uint8_t *text, size_t size, uint64_t addr)
{
	const uint32_t *insns = (const void *)text;

	for (size_t i = 3, nops = 0; i < size / 4; i++) {
		if (insns[i] == MOV_X9_LR || (nops >= 4 && insns[i] != NOP && i + 4 < size / 4))
			return true;
		nops = insns[i] == NOP ? nops + 1 : 0;
	}
	return false;
}
#else
#define ENDBR64		"\xf3\x0f\x1e\xfa"
#define NOP5		"\x0f\x1f\x44\x00\x00"
#define CALL		0xe8

static bool has_site(uint64_t addr, bool *calls)
{
	uint8_t bytes[9], *site = bytes;

	if (!kcore_read(addr, bytes, sizeof(bytes)))
		return false;
	site += memcmp(site, ENDBR64, 4) ? 0 : 4;
	*calls = *site == CALL;
	return *calls || !memcmp(site, NOP5, 5);
}

/* A call to __fentry__ that ftrace has left alone. */
static bool has_second_site(const uint8_t *text, size_t size, uint64_t addr)
{
	static uint64_t fentry;
	int32_t offset;

	fentry = fentry ?: kallsyms_find(&all, "__fentry__");
	for (size_t i = 5; i + 5 <= size; i++) {
		memcpy(&offset, text + i + 1, 4);
		if (text[i] == CALL && addr + i + 5 + offset == fentry)
			return true;
	}
	return false;
}
#endif

static bool is_before_dead_code(const struct kallsym *sym)
{
	const struct kallsym *next = sym;
	uint8_t *text;
	bool found;

	/* Only the kernel's own symbols are in order. */
	if (*sym->owner)
		return false;
	while (next->addr == sym->addr)
		next++;

	text = malloc(next->addr - sym->addr);
	found = text && kcore_read(sym->addr, text, next->addr - sym->addr) &&
		has_second_site(text, next->addr - sym->addr, sym->addr);
	free(text);
	return found;
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(const char **)a, *(const char **)b);
}

/* The symbols that have a listed name and begin with a site. */
static void find_functions(void)
{
	char *rest = read_file(TRACEFS "available_filter_functions", NULL), *line;
	bool calls;

	while ((line = strsep(&rest, "\n")) && *line) {
		/* A dead site in a module */
		if (strstr(line, "__ftrace_invalid_address__") && strchr(line, '['))
			continue;
		names = grow_array(names, listed, sizeof(*names));
		names[listed++] = strsep(&line, " ");
	}
	qsort(names, listed, sizeof(*names), compare_strings);
	for (size_t i = 0; i < listed; i++) {
		if (!name_count || strcmp(names[i], names[name_count - 1]))
			names[name_count++] = names[i];
	}

	kallsyms_read(&all);
	for_each_kallsym(sym, &all) {
		if (!strchr("tTwW", sym->type) || (count && addrs[count - 1] == sym->addr) ||
		    !bsearch(&sym->name, names, name_count, sizeof(*names), compare_strings) ||
		    !has_site(sym->addr, &calls))
			continue;
		functions = grow_array(functions, count, sizeof(*functions));
		addrs = grow_array(addrs, count, sizeof(*addrs));
		functions[count] = (struct function){ sym, is_before_dead_code(sym) };
		addrs[count++] = sym->addr;
	}
}

static bool is_hooked(const struct function *f)
{
	bool calls;

	return has_site(f->sym->addr, &calls) && calls;
}

/* A name picks one of the functions that have it. */
static bool name_is_hooked(const struct function *f)
{
	if (is_hooked(f))
		return true;

	for_each_function(other) {
		if (!strcmp(other->sym->name, f->sym->name) && is_hooked(other))
			return true;
	}
	return false;
}

static size_t enabled_functions(void)
{
	char *text = read_file(TRACEFS "enabled_functions", NULL);
	size_t lines = 0;

	/* A line that begins with a tab belongs to the one before. */
	for (const char *pos = text; (pos = strchr(pos, '\n')); pos++)
		lines += pos[1] != '\t';
	free(text);
	return lines;
}

/* Attaching gave @status. Are just the entries patched? */
static bool all_are_hooked(int status, bool by_name)
{
	size_t missed = 0, enabled;

	if (status < 0) {
		ksft_print_msg("attaching: %s\n", strerror(-status));
		return false;
	}

	for_each_function(f) {
		if (!(by_name ? name_is_hooked(f) : is_hooked(f)) && missed++ < 5)
			ksft_print_msg("%s is not hooked\n", f->sym->name);
	}
	enabled = enabled_functions();
	ksft_print_msg("%zu sites are enabled, %zu entries are not\n", enabled, missed);
	return !missed && enabled == (by_name ? name_count : count);
}

static bool filter_by_pattern(void)
{
	bool ok;

	write_file(TRACEFS "set_ftrace_filter", "*");
	write_file(TRACEFS "tracing_on", "0");
	ok = all_are_hooked(try_append(TRACEFS "current_tracer", "function"), false);
	write_file(TRACEFS "tracing_on", "1");
	reset_tracing();
	return ok;
}

static bool module_by_address(const char *kind)
{
	int err = try_append(PARAMETERS "every", "%s %" PRIxPTR " %zu", kind, (uintptr_t)addrs,
			     count);
	bool ok = all_are_hooked(err, false);

	if (!err)
		write_file(PARAMETERS "detach", "1");
	return ok;
}

static bool multi(bool by_name, bool on_return)
{
	int link = by_name ? bpf_probe_multi(names, NULL, name_count, on_return, -1) :
			     bpf_probe_multi(NULL, addrs, count, on_return, -1);
	bool ok = all_are_hooked(link, by_name);

	close(link);
	return ok;
}

static bool is_picked(const struct function *f)
{
	const char *stride = getenv("HOOK_SITES_STRIDE") ?: "2000";

	return f->before_dead_code || *f->sym->owner || !((f - functions) % (atoi(stride) ?: 1));
}

static bool filter_by_name(void)
{
	size_t tried = 0, missed = 0;

	write_file(TRACEFS "set_ftrace_filter", "hooks_target");
	for_each_function(f) {
		if (is_picked(f) && try_append(TRACEFS "set_ftrace_filter", "%s", f->sym->name))
			missed++;
	}
	write_file(TRACEFS "current_tracer", "function");
	for_each_function(f) {
		tried += is_picked(f);
		missed += is_picked(f) && !is_hooked(f);
	}
	reset_tracing();
	ksft_print_msg("%zu of %zu are not hooked\n", missed, tried);
	return !missed;
}

/* BPF refuses some prototypes and knows no others. That is an error, not silence. */
static bool fentry(void)
{
	size_t attached = 0, refused = 0, before_dead_code = 0, missed = 0;

	for_each_function(f) {
		int link;

		if (!is_picked(f))
			continue;

		link = bpf_probe_trampoline(BPF_TRACE_FENTRY, f->sym->owner, f->sym->name, -1);
		if (link < 0) {
			refused++;
			continue;
		}

		attached++;
		before_dead_code += f->before_dead_code;
		if (!(*f->sym->owner ? is_hooked(f) : name_is_hooked(f)) && missed++ < 5)
			ksft_print_msg("%s is not hooked\n", f->sym->name);
		close(link);
	}
	ksft_print_msg("%zu attached, %zu of them before dead code; %zu missed; %zu refused\n",
		       attached, before_dead_code, missed, refused);
	return !missed && before_dead_code;
}

static uint64_t reload(const char *name)
{
	unload_module(MODULE);
	load_module(MODULE, "");
	kallsyms_free(&all);
	kallsyms_read(&all);
	return kallsyms_find(&all, name);
}

static bool module_is_pinned(void)
{
	char *count = read_file("/sys/module/" MODULE "/refcnt", NULL);
	bool pinned = *count != '0';

	free(count);
	return pinned;
}

static bool probe_leaves_with_its_module(void)
{
	const char *name = "hooks_target";
	bool ok = true, same_place = false;

	/* Memory is freed lazily, so it takes some loads until one gets the same address. */
	for (int round = 0; ok && !same_place && round < 5; round++) {
		uint64_t addr = reload(name);
		int link = bpf_probe_multi(&name, NULL, 1, false, -1);

		ok = link >= 0 && enabled_functions() == 1;
		/* In Linux 6.12 nothing can take its place. */
		if (ok && module_is_pinned()) {
			close(link);
			return true;
		}
		for (int i = 0; ok && !same_place && i < 3; i++) {
			same_place = reload(name) == addr;
			ok = !enabled_functions();
		}
		close(link);
	}
	return ok && same_place;
}

int main(void)
{
	start_tests(10);
	load_module(MODULE, "");
	find_functions();

	ksft_print_msg("%zu are listed, with %zu names; %zu entries have a site\n", listed,
		       name_count, count);
	ksft_test_result(listed == count, "each listed function is a site at an entry\n");
	ksft_test_result(filter_by_pattern(), "a filter by pattern hooks every entry\n");
	ksft_test_result(module_by_address("ops"), "a filter by address hooks every entry\n");
	ksft_test_result(module_by_address("fprobe"), "an fprobe hooks every entry\n");
	ksft_test_result(multi(true, false), "kprobe_multi by name hooks every entry\n");
	ksft_test_result(multi(false, false), "kprobe_multi by address hooks every entry\n");
	ksft_test_result(multi(false, true), "kretprobe_multi hooks every entry\n");
	ksft_test_result(filter_by_name(), "a filter by name hooks the entry\n");
	ksft_test_result(fentry(), "fentry hooks the entry\n");
	ksft_test_result(probe_leaves_with_its_module(),
			 "kprobe_multi does not hook what takes a module's place\n");

	unload_module(MODULE);
	return ksft_get_fail_cnt() ? KSFT_FAIL : KSFT_PASS;
}

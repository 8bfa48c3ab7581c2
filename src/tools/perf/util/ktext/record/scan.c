// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <api/fs/fs.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <symbol/kallsyms.h>

#include "build-id.h"
#include "debug.h"
#include "ktext/ktext.h"
#include "ktext/record.h"
#include "ktext/record/scan.h"
#include "machine.h"
#include "symbol.h"

#define MIN_PAGE_SIZE	4096
/* No function is longer: a symbol further on belongs to something else. */
#define MAX_GUESS	(1 << 20)
#define MAX_PASSES	3
#define MANY_REGIONS	8192

struct scanner {
	struct text_scan *scan;
	struct kernel_aliases aliases;
	u64 stext, etext;
	bool modules_only;
};

static u32 read_header(FILE *fp)
{
	char line[256];

	if (!fp || !fgets(line, sizeof(line), fp) || !strstarts(line, "# withheld:"))
		return 0;

	return TEXT_HAS_REGISTRY | (strstr(line, " addresses") ? TEXT_WITHHELD_ADDRESSES : 0) |
	       (strstr(line, " bytes") ? TEXT_WITHHELD_BYTES : 0) |
	       (strstr(line, " bpf") ? TEXT_WITHHELD_BPF : 0);
}

u32 text_scan__read_flags(const char *dyn_text)
{
	FILE *fp = fopen(dyn_text, "r");
	u32 flags = read_header(fp);

	if (fp)
		fclose(fp);
	return flags;
}

bool text_scan__read_build_id(const char *module, char *hex)
{
	char path[PATH_MAX];
	struct build_id id;

	scnprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", module);
	return !sysfs__read_build_id(path, &id) && build_id__sprintf(&id, hex) > 0;
}

/* Until the symbols are sorted, from_task says how good a name is. */
static int add_sym(struct text_scan *scan, struct text_sym sym, const char *name, const char *owner)
{
	struct text_sym *added;
	char *names;

	if (asprintf(&names, "%s%c%s", name, 0, owner) < 0)
		return -ENOMEM;
	added = text_append(scan->syms, scan->nr_syms);
	if (!added) {
		free(names);
		return -ENOMEM;
	}
	*added = sym;
	added->name = names;
	added->owner = names + strlen(name) + 1;
	return 0;
}

static int add_region(struct text_scan *scan, u64 start, u64 len, enum text_kind kind)
{
	struct text_region *region = text_append(scan->regions, scan->nr_regions);

	if (!region)
		return -ENOMEM;
	*region = (struct text_region){ start, len, kind, NULL };
	return 0;
}

/* As choose_best_symbol() has it, except that a module's own names win. */
static u32 rank(const char *name, char type)
{
	if (!strcmp(name, "init_module") || !strcmp(name, "cleanup_module"))
		return 0;
	return (toupper(type) != 'W') << 30 | (type == 'T') << 29 |
	       (15 - min_t(size_t, strspn(name, "_"), 15)) << 16 | strlen(name);
}

static bool is_noise(const char *name)
{
	return *name == '$' || *name == '.' || strstarts(name, "__ksymtab") ||
	       strstarts(name, "__kstrtab") || strstarts(name, "__crc_");
}

static int process_kallsym(void *arg, const char *line, char type, u64 addr)
{
	struct text_sym sym = { .start = addr, .kind = TEXT_KIND_DATA };
	char name[KSYM_NAME_LEN + 1], *owner;
	struct scanner *s = arg;

	/* Hidden addresses are zero, and x86's per-CPU offsets little more. */
	if (addr < 1 << 24 || is_noise(line))
		return 0;

	scnprintf(name, sizeof(name), "%s", line);
	owner = strstr(name, "\t[");
	if (owner) {
		*owner = '\0';
		owner += 2;
		owner[strlen(owner) - !!*owner] = '\0';
	} else if (s->modules_only) {
		return 0;
	} else if (kernel_aliases__process_kallsym(&s->aliases, name, type, addr)) {
		return -ENOMEM;
	}

	if (!owner && !strcmp(name, "_stext"))
		s->stext = addr;
	if (!owner && !strcmp(name, "_etext"))
		s->etext = addr;

	if (type == 'a' && strstarts(name, "__alias_"))
		sym.kind = TEXT_KIND_ALIAS;
	else if (kallsyms__is_function(type) && !owner)
		sym.kind = TEXT_KIND_KERNEL;
	else if (kallsyms__is_function(type) && strcmp(owner, "bpf") &&
		 !strstarts(owner, "__builtin__"))
		sym.kind = TEXT_KIND_MODULE;
	else if (kallsyms__is_function(type))
		sym.kind = text_kind__guess(name, owner);

	sym.from_task = sym.kind == TEXT_KIND_ALIAS ? !strstr(name, "_text_") : rank(name, type);
	return add_sym(s->scan, sym, name, owner ?: "");
}

/*
 * kallsyms is read by position, so the symbols of one module can slip through
 * when another leaves. Read those again if anything may have come or gone.
 */
static int read_kallsyms(struct scanner *s, const char *kallsyms)
{
	unsigned long long before = 0, after = 0;
	int pass = 0, err;

	do {
		sysfs__read_ull("kernel/uevent_seqnum", &before);
		err = kallsyms__parse(kallsyms, s, process_kallsym);
		sysfs__read_ull("kernel/uevent_seqnum", &after);
		s->modules_only = true;
	} while (!err && before != after && strstarts(kallsyms, "/proc/") && ++pass < MAX_PASSES);

	return err == -1 ? -errno : err;
}

static char *unescape(char *s)
{
	char *from, *to = s;

	for (from = s; *from; from++) {
		if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
			*to++ = (from[1] & 7) << 6 | (from[2] & 7) << 3 | (from[3] & 7);
			from += 3;
		} else {
			*to++ = *from;
		}
	}
	*to = '\0';
	return s;
}

static int add_module(struct text_scan *scan, u64 start, u64 len, const char *name, bool is_init)
{
	char *copy;

	if (add_region(scan, start, len, TEXT_KIND_MODULE))
		return -ENOMEM;
	if (is_init)
		return 0;

	copy = strdup(name);
	if (!copy || !text_append(scan->modules, scan->nr_modules)) {
		free(copy);
		return -ENOMEM;
	}
	scan->modules[scan->nr_modules - 1] = copy;
	scan->regions[scan->nr_regions - 1].module = copy;
	return 0;
}

static int process_range(struct text_scan *scan, char *line)
{
	struct text_sym sym = { .kind = TEXT_KIND_JIT, .from_task = ~0U };
	char *field[5];
	size_t i;

	for (i = 0; i < ARRAY_SIZE(field); i++) {
		field[i] = strsep(&line, "\n ");
		if (!field[i])
			return 0;
	}
	sym.start = strtoull(field[0], NULL, 16);
	sym.len = strtoul(field[1], NULL, 10);

	if (strstarts(field[2], "module"))
		return add_module(scan, sym.start, sym.len, unescape(field[4]), field[2][6]);

	if (strstarts(field[2], "bpf"))
		sym.kind = TEXT_KIND_BPF;
	else if (!strcmp(field[2], "ftrace"))
		sym.kind = TEXT_KIND_FTRACE;
	else if (!strcmp(field[2], "kprobe"))
		sym.kind = TEXT_KIND_KPROBE;

	return add_region(scan, sym.start, sym.len, sym.kind) ?:
	       add_sym(scan, sym, unescape(field[4]), unescape(field[3]));
}

static int read_dyn_text(struct text_scan *scan, const char *dyn_text)
{
	FILE *fp = fopen(dyn_text, "r");
	char *line = NULL;
	size_t size = 0;
	int err = 0;

	if (!fp)
		return 0;

	scan->flags = read_header(fp);
	while (!err && getline(&line, &size, fp) > 0)
		err = process_range(scan, line);
	free(line);
	fclose(fp);
	return err;
}

static int add_kernel_regions(struct scanner *s)
{
	int err = 0;
	size_t i;

	if (s->stext && s->etext > s->stext)
		err = add_region(s->scan, s->stext, s->etext - s->stext, TEXT_KIND_KERNEL);

	for (i = 0; i < s->aliases.nr && !err; i++) {
		const struct extra_kernel_map *xm = &s->aliases.maps[i];

		err = add_region(s->scan, xm->start, xm->end - xm->start, TEXT_KIND_ALIAS);
		if (!err && xm->pgoff - s->stext >= s->etext - s->stext)
			err = add_region(s->scan, xm->pgoff, xm->end - xm->start, TEXT_KIND_KERNEL);
	}
	return err;
}

/* Regions and symbols both begin with their address. */
static int cmp_addresses(const void *a, const void *b)
{
	return (*(u64 *)a > *(u64 *)b) - (*(u64 *)a < *(u64 *)b);
}

static int cmp_syms(const void *a, const void *b)
{
	const struct text_sym *x = a, *y = b;

	return cmp_addresses(a, b) ?: (x->from_task > y->from_task) - (x->from_task < y->from_task);
}

static int cmp_within(const void *addr, const void *element)
{
	const struct text_region *region = element;

	return *(u64 *)addr < region->start ? -1 : *(u64 *)addr - region->start >= region->len;
}

/* Give @sym the length up to @next. Returns false if it is of no use. */
static bool measure(struct text_scan *scan, struct text_sym *sym, u64 next)
{
	const struct text_region *region = NULL;
	u64 len = next - sym->start;

	if (sym->len)
		return true;
	if (scan->nr_regions)
		region = bsearch(&sym->start, scan->regions, scan->nr_regions, sizeof(*region),
				 cmp_within);

	if (region && region->kind == sym->kind) {
		sym->len = min(len, region->start + region->len - sym->start);
		return true;
	}

	/* It is gone, or is init text that ftrace remembers. */
	if (text_sym__is_dynamic(sym) && scan->flags & TEXT_HAS_REGISTRY)
		return false;

	if (len > MAX_GUESS || sym->kind > TEXT_KIND_MODULE)
		len = min_t(u64, len, MIN_PAGE_SIZE);
	if (!text_sym__is_dynamic(sym))
		sym->kind = TEXT_KIND_DATA;
	sym->len = len;
	return true;
}

static void measure_syms(struct text_scan *scan)
{
	size_t i, next = 0, kept = 0;

	for (i = 0; i < scan->nr_syms; i++) {
		struct text_sym sym = scan->syms[i];
		bool is_best;

		while (next < scan->nr_syms && scan->syms[next].start <= sym.start)
			next++;
		is_best = next == i + 1;
		sym.from_task = 0;

		if (measure(scan, &sym, next < scan->nr_syms ? scan->syms[next].start : ~0ULL) &&
		    (is_best || sym.kind == TEXT_KIND_KERNEL || sym.kind == TEXT_KIND_ALIAS ||
		     !*sym.owner))
			scan->syms[kept++] = sym;
		else
			free((char *)sym.name);
	}
	scan->nr_syms = kept;
}

static int guess_regions(struct text_scan *scan)
{
	struct text_region *last = NULL;
	size_t i;

	for (i = 0; i < scan->nr_syms; i++) {
		const struct text_sym *sym = &scan->syms[i];

		if (!text_sym__is_dynamic(sym))
			continue;
		if (last && last->kind == sym->kind && last->start + last->len == sym->start)
			last->len += sym->len;
		else if (add_region(scan, sym->start, sym->len, sym->kind))
			return -ENOMEM;
		last = &scan->regions[scan->nr_regions - 1];
	}
	return 0;
}

static void sort_regions(struct text_scan *scan)
{
	if (scan->nr_regions)
		qsort(scan->regions, scan->nr_regions, sizeof(*scan->regions), cmp_addresses);
}

int text_scan__read(struct text_scan *scan, const char *kallsyms, const char *dyn_text)
{
	struct scanner s = { .scan = scan };
	int err;

	memset(scan, 0, sizeof(*scan));
	err = (kallsyms ? read_kallsyms(&s, kallsyms) : 0) ?: read_dyn_text(scan, dyn_text) ?:
		add_kernel_regions(&s);
	kernel_aliases__exit(&s.aliases);

	if (!err && scan->nr_syms) {
		sort_regions(scan);
		qsort(scan->syms, scan->nr_syms, sizeof(*scan->syms), cmp_syms);
		measure_syms(scan);
		if (!(scan->flags & TEXT_HAS_REGISTRY))
			err = guess_regions(scan);
		sort_regions(scan);
	}
	if (err)
		text_scan__exit(scan);
	return err;
}

/* Makes one of the dynamic regions that touch, as ELF has room for only so many segments. */
static void join_regions(struct text_scan *scan)
{
	/* The padding between small programs goes along only if it must. */
	u64 reach = scan->nr_regions > MANY_REGIONS ? 4 * MIN_PAGE_SIZE : 0;
	size_t i, kept = 0;

	for (i = 0; i < scan->nr_regions; i++) {
		struct text_region *next = &scan->regions[i];
		struct text_region *last = kept ? &scan->regions[kept - 1] : NULL;

		if (last && last->kind >= TEXT_KIND_MODULE && next->kind >= TEXT_KIND_MODULE &&
		    next->start - last->start <= last->len + reach)
			last->len = max(last->len, next->start + next->len - last->start);
		else
			scan->regions[kept++] = *next;
	}
	scan->nr_regions = kept;
}

int text_scan__visit_dynamic(const char *dir, int (*visit)(u64 start, u64 len, void *arg),
			     void *arg)
{
	char kallsyms[PATH_MAX], dyn_text[PATH_MAX];
	struct text_scan scan;
	size_t i;
	int err;

	scnprintf(kallsyms, sizeof(kallsyms), "%s/kallsyms", dir);
	scnprintf(dyn_text, sizeof(dyn_text), "%s/dyn_text", dir);
	err = text_scan__read(&scan, kallsyms, dyn_text);
	join_regions(&scan);

	for (i = 0; i < scan.nr_regions && !err; i++) {
		if (scan.regions[i].kind >= TEXT_KIND_MODULE)
			err = visit(scan.regions[i].start, scan.regions[i].len, arg);
	}
	text_scan__exit(&scan);
	return err;
}

void text_scan__exit(struct text_scan *scan)
{
	while (scan->nr_syms)
		free((char *)scan->syms[--scan->nr_syms].name);
	while (scan->nr_modules)
		free(scan->modules[--scan->nr_modules]);
	free(scan->modules);
	free(scan->syms);
	free(scan->regions);
	memset(scan, 0, sizeof(*scan));
}

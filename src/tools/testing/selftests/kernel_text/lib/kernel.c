// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "kernel.h"

void kallsyms_read(struct kallsyms *all)
{
	char *rest, *line;

	*all = (struct kallsyms){ .text = read_file("/proc/kallsyms", NULL) };
	for (rest = all->text; (line = strsep(&rest, "\n")) && *line;) {
		struct kallsym *sym;

		all->syms = grow_array(all->syms, all->count, sizeof(*sym));
		sym = &all->syms[all->count++];
		sym->addr = strtoull(line, &line, 16);
		sym->type = line[1];
		line += 3;
		sym->name = strsep(&line, "\t");
		sym->owner = line ? strsep(&line, "]") + 1 : "";
	}
}

void kallsyms_free(struct kallsyms *all)
{
	free(all->syms);
	free(all->text);
}

uint64_t kallsyms_find(const struct kallsyms *all, const char *name)
{
	for_each_kallsym(sym, all) {
		if (!strcmp(sym->name, name))
			return sym->addr;
	}
	return 0;
}

/* A kprobe event prints an argument of type "symbol" with %pS. */
char *kernel_symbolize(uint64_t addr)
{
	char *trace, *name;

	try_append(TRACEFS "kprobe_events",
		   "p:symbolize do_sys_openat2 name=\\%#" PRIx64 ":symbol\n", addr);
	write_file(TRACEFS "trace", "\n");
	write_file(TRACEFS "events/kprobes/symbolize/enable", "1");
	/* Opening this file hits the probe. */
	write_file(TRACEFS "events/kprobes/symbolize/enable", "0");

	/* A tracer that is on could add to the file faster than it is read. */
	write_file(TRACEFS "tracing_on", "0");
	trace = read_file(TRACEFS "trace", NULL);
	write_file(TRACEFS "tracing_on", "1");
	name = strstr(trace, " name=");
	name = name ? strndup(name + 6, strcspn(name + 6, "\n")) : strdup("");
	free(trace);
	try_append(TRACEFS "kprobe_events", "-:symbolize\n");
	return name;
}

static int kcore_fd = -1;
static Elf64_Ehdr kcore_header;
static Elf64_Phdr *kcore_segments;

static void kcore_open(void)
{
	size_t size;

	kcore_fd = open("/proc/kcore", O_RDONLY);
	if (kcore_fd < 0 || read(kcore_fd, &kcore_header, sizeof(kcore_header)) < 0)
		fail_errno("/proc/kcore");

	size = kcore_header.e_phnum * sizeof(*kcore_segments);
	kcore_segments = malloc(size);
	if (!kcore_segments || pread(kcore_fd, kcore_segments, size, kcore_header.e_phoff) < 0)
		fail_errno("/proc/kcore");
}

const Elf64_Phdr *kcore_segment(uint64_t addr)
{
	const Elf64_Phdr *best = NULL, *phdr;

	if (kcore_fd < 0)
		kcore_open();

	for (phdr = kcore_segments; phdr < kcore_segments + kcore_header.e_phnum; phdr++) {
		if (phdr->p_type == PT_LOAD && addr - phdr->p_vaddr < phdr->p_filesz &&
		    (!best || phdr->p_filesz < best->p_filesz))
			best = phdr;
	}
	return best;
}

bool kcore_read(uint64_t addr, void *buf, size_t len)
{
	const Elf64_Phdr *phdr = kcore_segment(addr);

	return phdr && len <= phdr->p_filesz - (addr - phdr->p_vaddr) &&
	       pread(kcore_fd, buf, len, phdr->p_offset + addr - phdr->p_vaddr) == (ssize_t)len;
}

#ifdef __aarch64__
#define PAGE_TABLES "/sys/kernel/debug/kernel_page_tables"
#else
#define PAGE_TABLES "/sys/kernel/debug/page_tables/kernel"
#endif

size_t executable_ranges(struct range **ranges)
{
	char *text = read_file(PAGE_TABLES, NULL), *rest = text, *line;
	struct range range;
	size_t count = 0;

	*ranges = NULL;
	while ((line = strsep(&rest, "\n"))) {
		/* Both architectures print "x" or "NX", but only for the last level. */
		if (sscanf(line, "%" SCNx64 "-%" SCNx64, &range.start, &range.end) != 2 ||
		    !strstr(line, " x ") || (int64_t)range.start >= 0)
			continue;

		if (count && (*ranges)[count - 1].end == range.start) {
			(*ranges)[count - 1].end = range.end;
			continue;
		}
		*ranges = grow_array(*ranges, count, sizeof(range));
		(*ranges)[count++] = range;
	}
	free(text);
	return count;
}

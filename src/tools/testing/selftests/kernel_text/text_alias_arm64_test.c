// SPDX-License-Identifier: GPL-2.0
/*
 * The KPTI trampoline can be named and read where it runs. The page tables say
 * where that is: it is the highest executable mapping, in the fixmap.
 */
#include <inttypes.h>
#include <string.h>

#include "lib/kernel.h"

static struct kallsyms all;
static struct range alias;
static uint64_t linked;

static bool is_bounded_by_markers(void)
{
	return kallsyms_find(&all, "__alias___entry_tramp_text_start") == alias.start &&
	       kallsyms_find(&all, "__alias___entry_tramp_text_end") == alias.end;
}

static bool lists_every_symbol(void)
{
	unsigned int found = 0;
	char name[256];

	for_each_kallsym(sym, &all) {
		if (sym->addr - linked >= alias.end - alias.start || sym->name[0] == '_')
			continue;
		snprintf(name, sizeof(name), "__alias_%s", sym->name);
		if (kallsyms_find(&all, name) != alias.start + sym->addr - linked)
			return false;
		found++;
	}
	/* Linux 6.12 has one exit, and 6.1 has two. */
	return found >= (kallsyms_find(&all, "tramp_exit") ? 2U : 3U);
}

/* Anything else would confuse lookups by name, or tools that span text symbols. */
static bool keeps_its_lines_apart(void)
{
	unsigned int found = 0;

	for_each_kallsym(sym, &all) {
		if (sym->addr < alias.start || sym->addr > alias.end)
			continue;
		if (sym->type != 'a' || *sym->owner || strncmp(sym->name, "__alias_", 8))
			return false;
		found++;
	}
	return found && kallsyms_find(&all, "tramp_vectors") == linked;
}

static bool prints_as(uint64_t addr, const char *prefix)
{
	char *name = kernel_symbolize(addr);
	bool ok = !strncmp(name, prefix, strlen(prefix));

	ksft_print_msg("%" PRIx64 " is %s\n", addr, name);
	free(name);
	return ok;
}

static bool printk_names_it(void)
{
	bool one_exit = kallsyms_find(&all, "tramp_exit");
	const char *name = one_exit ? "__alias_tramp_exit+0x8/" : "__alias_tramp_exit_native+0x8/";
	uint64_t exit = kallsyms_find(&all, one_exit ? "tramp_exit" : "tramp_exit_native");

	return prints_as(alias.start + 0x404, "__alias_tramp_vectors+0x404/") &&
	       prints_as(alias.start + exit - linked + 8, name) &&
	       prints_as(alias.start - 4, "0x") && prints_as(alias.end, "0x");
}

static bool kcore_shares_the_offset(void)
{
	const Elf64_Phdr *segment = kcore_segment(alias.start), *text = kcore_segment(linked);

	return segment && segment->p_vaddr == alias.start &&
	       segment->p_filesz == alias.end - alias.start &&
	       segment->p_offset == text->p_offset + linked - text->p_vaddr &&
	       segment->p_paddr == text->p_paddr + linked - text->p_vaddr;
}

static bool kcore_reads_it(void)
{
	size_t size = alias.end - alias.start;
	char *here = calloc(3, size), *there = here + size, *zeroes = there + size;
	bool ok = kcore_read(alias.start, here, size) && kcore_read(linked, there, size) &&
		  !memcmp(here, there, size) && memcmp(here, zeroes, size);

	free(here);
	return ok;
}

int main(void)
{
	struct range *ranges;
	size_t count;

	start_tests(6);
	kallsyms_read(&all);
	count = executable_ranges(&ranges);
	alias = ranges[count - 1];
	linked = kallsyms_find(&all, "__entry_tramp_text_start");

	ksft_test_result(is_bounded_by_markers(), "kallsyms bounds the trampoline\n");
	ksft_test_result(lists_every_symbol(), "kallsyms lists each of its symbols\n");
	ksft_test_result(keeps_its_lines_apart(), "names still mean the linked address\n");
	ksft_test_result(printk_names_it(), "%%pS names it, and nothing around it\n");
	ksft_test_result(kcore_shares_the_offset(), "kcore has it at the linked text's offset\n");
	ksft_test_result(kcore_reads_it(), "kcore reads its bytes\n");
	return ksft_get_fail_cnt() ? KSFT_FAIL : KSFT_PASS;
}

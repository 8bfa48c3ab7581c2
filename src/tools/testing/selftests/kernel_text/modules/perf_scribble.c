// SPDX-License-Identifier: GPL-2.0
/*
 * Write to the text of the kernel or of a module, and tell nobody.
 *
 *   addr=ADDRESS,...   flips a bit of each byte. Loading the module again undoes that.
 *   call=ADDRESS,...   puts a call at each, until the module is unloaded. It leads
 *                      into this module, or if that is out of range, to the next instruction.
 *   through=ADDRESS    flips the bits with the function at that address, as a rootkit would:
 *                      text_poke_kgdb() or aarch64_insn_patch_text_nosync().
 *   filler=1           that function is text_poke_set().
 *
 * The code that is written to must not run meanwhile.
 */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "base.h"

#define MAX_PLACES	4
#define CALL_SIZE	(IS_ENABLED(CONFIG_X86) ? 5 : 4)

static unsigned long addr[MAX_PLACES], call[MAX_PLACES];
static int nr_addrs, nr_calls;
module_param_array(addr, ulong, &nr_addrs, 0400);
module_param_array(call, ulong, &nr_calls, 0400);

static unsigned long through;
module_param(through, ulong, 0400);
static bool filler;
module_param(filler, bool, 0400);

/* The bits in which each call differs from what it replaces. */
static u8 changes[MAX_PLACES][CALL_SIZE];

static noinline void scribble_hook(void)
{
	barrier();
}

static int flip_bits(unsigned long where, const u8 *bits, size_t len)
{
	struct page *page;
	u8 *alias;

	for (; len; len--, where++) {
		/* On arm64 the image lies among vmalloc's addresses too. */
		if (is_vmalloc_addr((void *)where) ||
		    (where >= MODULES_VADDR && where < MODULES_END))
			page = vmalloc_to_page((void *)where);
		else
			page = pfn_to_page(PHYS_PFN(__pa_symbol(where)));

		alias = page ? vmap(&page, 1, VM_MAP, PAGE_KERNEL) : NULL;
		if (!alias)
			return -ENOMEM;
		alias[offset_in_page(where)] ^= *bits++;
		vunmap(alias);
	}
	return 0;
}

static int __nocfi flip_through_kernel(unsigned long where)
{
	u32 *word = (u32 *)round_down(where, sizeof(*word));
	u32 flipped = *word ^ 1 << 8 * (where % sizeof(*word));

	if (!IS_ENABLED(CONFIG_X86))
		return ((int (*)(void *, u32))through)(word, flipped);
	if (filler)
		((void *(*)(ulong, int, size_t))through)(where, *(u8 *)where ^ 1, 1);
	else
		((void *(*)(void *, const void *, size_t))through)(word, &flipped, sizeof(flipped));
	return 0;
}

static int put_call(unsigned long where, u8 *change)
{
	long offset = (unsigned long)scribble_hook - where;
	u8 insn[5];
	int i;

	if (IS_ENABLED(CONFIG_X86)) {
		insn[0] = 0xe8;
		put_unaligned_le32(offset - CALL_SIZE, insn + 1);
	} else {
		if (offset < -SZ_128M || offset >= SZ_128M)
			offset = CALL_SIZE;
		put_unaligned_le32(0x94000000 | (offset >> 2 & 0x03ffffff), insn);
	}

	for (i = 0; i < CALL_SIZE; i++)
		change[i] = insn[i] ^ ((u8 *)where)[i];
	return flip_bits(where, change, CALL_SIZE);
}

static int __init scribble_init(void)
{
	int i, err = nr_addrs || nr_calls ? 0 : -EINVAL;

	for (i = 0; i < nr_addrs && !err; i++)
		err = through ? flip_through_kernel(addr[i]) : flip_bits(addr[i], &(u8){ 1 }, 1);
	for (i = 0; i < nr_calls && !err; i++)
		err = put_call(call[i], changes[i]);
	return err;
}
module_init(scribble_init);

static void __exit scribble_exit(void)
{
	while (nr_calls--)
		flip_bits(call[nr_calls], changes[nr_calls], CALL_SIZE);
}
module_exit(scribble_exit);

MODULE_LICENSE("GPL");

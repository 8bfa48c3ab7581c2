// SPDX-License-Identifier: GPL-2.0
/* Flip a bit of the kernel's text at @addr and tell nobody. Loading it again undoes that. */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

static unsigned long addr;
module_param(addr, ulong, 0400);

static int __init scribble_init(void)
{
	struct page *page;
	u8 *alias;

	if (!addr)
		return -EINVAL;

	page = pfn_to_page(PHYS_PFN(__pa_symbol(addr)));
	alias = vmap(&page, 1, VM_MAP, PAGE_KERNEL);
	if (!alias)
		return -ENOMEM;
	alias[offset_in_page(addr)] ^= 1;
	vunmap(alias);
	return 0;
}
module_init(scribble_init);

static void __exit scribble_exit(void)
{
}
module_exit(scribble_exit);

MODULE_LICENSE("GPL");

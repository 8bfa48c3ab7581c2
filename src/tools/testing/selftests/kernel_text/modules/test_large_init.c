// SPDX-License-Identifier: GPL-2.0
/* An init function of 16 pages, whose memory something else is bound to reuse. */
#include <linux/module.h>

#define NOP_SIZE (IS_ENABLED(CONFIG_X86) ? 1 : 4)

static int __init test_large_init(void)
{
	asm volatile(".rept %c0; nop; .endr" : : "i" (16 * 4096 / NOP_SIZE));
	return 0;
}
module_init(test_large_init);

static void __exit test_large_exit(void)
{
}
module_exit(test_large_exit);

MODULE_LICENSE("GPL");

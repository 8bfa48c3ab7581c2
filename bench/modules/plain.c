// SPDX-License-Identifier: GPL-2.0
/* The least module that has core and init text, so the most that registering them can cost. */
#include <linux/module.h>

void plain_function(void);

noinline void plain_function(void)
{
	barrier();
}

static int __init plain_init(void)
{
	plain_function();
	return 0;
}
module_init(plain_init);

static void __exit plain_exit(void)
{
}
module_exit(plain_exit);

MODULE_DESCRIPTION("Does nothing");
MODULE_LICENSE("GPL");

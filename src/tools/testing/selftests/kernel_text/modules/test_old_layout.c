// SPDX-License-Identifier: GPL-2.0
/* On arm64, a module whose patch sites have no room for a literal. It must not load. */
#include <linux/module.h>

int test_old_layout_function(void);

int test_old_layout_function(void)
{
	return 0;
}

MODULE_LICENSE("GPL");

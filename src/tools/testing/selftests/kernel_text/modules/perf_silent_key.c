// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a static branch just before and after each flip of its key. A hardware trace fits
 * both ways: Intel PT has nothing for the jumps, and CoreSight's atoms could be the loop's.
 */
#include <linux/jump_label.h>
#include <linux/module.h>

static DEFINE_STATIC_KEY_FALSE(silent_key);
static int hits;

static noinline void silent_site(void)
{
	int rounds = 5;

	OPTIMIZER_HIDE_VAR(rounds);
	if (static_branch_unlikely(&silent_key))
		WRITE_ONCE(hits, hits + 1);
	do {
		OPTIMIZER_HIDE_VAR(rounds);
	} while (--rounds);
}

static int __init silent_key_init(void)
{
	int i;

	for (i = 0; i < 10; i++) {
		silent_site();
		static_branch_enable(&silent_key);
		silent_site();
		static_branch_disable(&silent_key);
	}
	return hits == 10 ? 0 : -EINVAL;
}
module_init(silent_key_init);

MODULE_LICENSE("GPL");

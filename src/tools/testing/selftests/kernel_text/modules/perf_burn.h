/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A module that spends time in its init text and in its core text as it loads,
 * and in its core text again at each write to its parameter "again".
 * All that include this have the same layout, and differ in their names.
 */
#include <linux/delay.h>
#include <linux/jiffies.h>
#include <linux/module.h>

#define BURN(suffix) __PASTE(BURN_NAME, suffix)
/* module_init() takes a name as it is spelled, so let these expand first. */
#define burn_init_is(name) module_init(name)
#define burn_exit_is(name) module_exit(name)

static unsigned int ms;
module_param(ms, uint, 0444);

static __always_inline void burn(void)
{
	unsigned long end = jiffies + msecs_to_jiffies(ms);

	while (time_before(jiffies, end))
		barrier();
}

static noinline void BURN(_core)(void)
{
	burn();
}

static int BURN(_again)(const char *value, const struct kernel_param *param)
{
	BURN(_core)();
	return 0;
}

static const struct kernel_param_ops again_ops = { .set = BURN(_again) };
module_param_cb(again, &again_ops, NULL, 0200);

static int __init BURN(_init)(void)
{
	/* So that tracers have an event with this in its stack. */
	msleep(20);
	burn();
	BURN(_core)();
	return 0;
}
burn_init_is(BURN(_init));

static void __exit BURN(_exit)(void)
{
}
burn_exit_is(BURN(_exit));

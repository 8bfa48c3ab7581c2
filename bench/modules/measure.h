/* SPDX-License-Identifier: GPL-2.0 */
/* Under QEMU's -icount shift=0, a nanosecond is an instruction. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <linux/irqflags.h>
#include <linux/math64.h>
#include <linux/timekeeping.h>

/* Instructions for one run of @statement and its loop: the mean of @runs, uninterrupted. */
#define INSTRUCTIONS(runs, statement)				\
({								\
	unsigned int run, total = runs;				\
	unsigned long irqs;					\
	u64 time;						\
								\
	local_irq_save(irqs);					\
	time = ktime_get_mono_fast_ns();			\
	for (run = 0; run < total; run++)			\
		statement;					\
	time = ktime_get_mono_fast_ns() - time;			\
	local_irq_restore(irqs);				\
	DIV_ROUND_CLOSEST_ULL(time, total);			\
})

#endif /* BENCH_MEASURE_H */

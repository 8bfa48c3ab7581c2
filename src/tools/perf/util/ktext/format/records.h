/* SPDX-License-Identifier: GPL-2.0 */
/* Take the records and notes about kernel text into the model. */
#ifndef __PERF_KTEXT_RECORDS_H
#define __PERF_KTEXT_RECORDS_H

#include "ktext/model/text.h"

union perf_event;

/* When, where and by whom a record was written. */
struct text_origin {
	u64 time;	/* 0 if perf synthesized it */
	int cpu;	/* -1 if not known */
	u32 task;	/* the caller's number for it; 0 is nobody */
};

/*
 * These take records that have passed perf_event__check_lengths(). They print
 * what is wrong with one and return a negative errno.
 * kernel_text__add_ksymbol() returns 1 for the end of a symbol it never saw.
 */
int kernel_text__add_ksymbol(struct kernel_text *text, const union perf_event *event,
			     struct text_origin origin);
int kernel_text__add_poke(struct kernel_text *text, const union perf_event *event,
			  struct text_origin origin);
/* A PERF_RECORD_LOST. */
int kernel_text__add_lost(struct kernel_text *text, u64 records, struct text_origin origin);
/* A sample in the same buffer. It shows that a later loss had not yet begun. */
int kernel_text__add_sample(struct kernel_text *text, struct text_origin origin);
/* All that an event lost on @cpu, which perf record reads at the end. @of_text: the listener. */
int kernel_text__add_lost_total(struct kernel_text *text, u64 records, int cpu, bool of_text);
/* Call after the last record. */
int kernel_text__finish(struct kernel_text *text);

/* Sets the kind and the owner of a symbol that the kernel gave this PERF_RECORD_KSYMBOL_TYPE_*. */
void text_sym__classify(struct text_sym *sym, u16 ksym_type);

/* Prints text_flags__explain() for each bit. */
void text_flags__warn(u32 shortcomings);

#endif /* __PERF_KTEXT_RECORDS_H */

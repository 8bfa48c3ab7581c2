/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of qemu-trace: see main.c. */
#ifndef QEMU_TRACE_H
#define QEMU_TRACE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum insn_kind {
	INSN_PLAIN,
	INSN_DIRECT,
	INSN_CONDITIONAL,
	INSN_INDIRECT,
	INSN_ERET,	/* arm64 */
	INSN_ISB,	/* arm64 */
	INSN_REP,	/* x86 */
};

struct insn {
	uint16_t offset;	/* in its block */
	uint8_t len, kind;
	uint8_t bytes[15];
};

enum exception {
	EXCEPTION_IRQ,
	EXCEPTION_CALL,
	EXCEPTION_BREAKPOINT,
	EXCEPTION_FETCH,
	EXCEPTION_FAULT,
};

/* The CPU went from @pc to @next. If by an exception, @insn is NULL and @pc has yet to run. */
struct step {
	uint64_t pc, next;
	const struct insn *insn;
	enum exception exception;
};

static inline bool in_kernel(uint64_t addr)
{
	return addr >> 63;
}

/* qemu-log.c. Stops when @visit returns false, and returns whether it did. */
bool read_qemu_log(FILE *log, bool (*visit)(const struct step *step));

/* recording.c */
struct recording {
	const char *path;
	char *file;
	size_t size;
	uint32_t trace_type;		/* of its PERF_RECORD_AUXTRACE_INFO */
	uint64_t time_shift, time_mult, time_zero;
	uint64_t last_time;
};

struct timed_record {
	uint64_t time;
	uint32_t type;
	const char *comm;		/* of a PERF_RECORD_COMM */
};

void recording_open(struct recording *recording, const char *path,
		    void (*visit)(const struct timed_record *record));
/* What the hardware's counter read at @time. */
uint64_t recording_ticks(const struct recording *recording, uint64_t time);
void recording_add_trace(struct recording *recording, const void *trace, size_t size);

/* Each writes a trace of kernel mode to @out. */
struct encoder {
	const char *name;
	uint32_t trace_type;
	void (*begin)(FILE *out, uint64_t pc, uint64_t ticks);
	/* Returns whether a decoder should show the step's instruction. */
	bool (*step)(const struct step *step, uint64_t ticks);
	void (*end)(uint64_t pc, uint64_t ticks);
};

extern const struct encoder pt_encoder, etm_encoder, spe_encoder;

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of qemu-trace: see main.c. */
#ifndef QEMU_TRACE_H
#define QEMU_TRACE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define MAX_RECORDINGS	3
#define MAX_CPUS	4
/* Even sparse time is given after so long, as it is when a CPU wakes. */
#define SLEEP_TICKS	1000000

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
	bool calls, returns;	/* in a way that return compression follows */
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
	unsigned int cpu;
};

/* What the trace unit does; main.c has the options that set these. */
extern struct options {
	int compress_returns, sparse_time, overflows, snapshots, speculation, ete, shared_sink;
	int no_context_id, user, guest;
	uint64_t limit, lag, shift;
} options;

static inline bool in_kernel(uint64_t addr)
{
	return addr >> 63;
}

static inline bool is_traced(uint64_t addr)
{
	return in_kernel(addr) || options.user;
}

/* qemu-log.c. Stops when @visit returns false, and returns whether it did. */
bool read_qemu_log(FILE *log, bool (*visit)(const struct step *step));

/* recording.c */
struct recording {
	const char *path;
	char *file;
	size_t size;
	uint32_t trace_type;		/* of its PERF_RECORD_AUXTRACE_INFO */
	uint64_t *trace_info;		/* what follows that type */
	uint64_t time_shift, time_mult, time_zero;
	uint64_t last_time;
};

struct timed_record {
	uint64_t time;
	uint32_t type, cpu;
	uint32_t tid;			/* that runs after a PERF_RECORD_SWITCH_CPU_WIDE */
	const char *comm;		/* of a PERF_RECORD_COMM */
};

void recording_open(struct recording *recording, const char *path,
		    void (*visit)(const struct timed_record *record));
/* What the hardware's counter read at @time. */
uint64_t recording_ticks(const struct recording *recording, uint64_t time);

/* A piece of a CPU's trace, which starts at @offset in the whole. */
struct fragment {
	uint8_t *data;
	uint64_t offset, size;
	unsigned int cpu;
};

void recording_add_trace(struct recording *recording, const struct fragment *fragments, size_t nr);

/* clock.c. It is given every step: clock_starts() until that says yes, and then clock_step(). */
void clock_add_symbol(const char *name, uint64_t addr);
void clock_check_symbols(void);
void clock_add_record(const struct timed_record *record);
bool clock_starts(const struct step *step);
bool clock_stops(const struct step *step);
/* Returns the record that @step begins to write, if any. */
const struct timed_record *clock_step(const struct step *step);
uint64_t clock_read(unsigned int cpu);

/* sink.c */
#define FRAME_SIZE	16

struct sink {
	FILE *out;
	uint8_t frame[FRAME_SIZE], filled, id;
};

void sink_put(struct sink *sink, uint8_t id, uint8_t byte);

/* Each writes a trace of kernel mode. */
struct encoder {
	const char *name;
	uint32_t trace_type;
	/* Optional. Makes the recording's PERF_RECORD_AUXTRACE_INFO agree with the options. */
	void (*describe)(uint64_t *info);
	/* For these three, @step has just been taken. */
	void (*begin)(FILE *out, const struct step *step, uint64_t ticks);
	void (*end)(const struct step *step, uint64_t ticks);
	/* Optional. Goes on after steps that it was not given. */
	void (*overflowed)(const struct step *step, uint64_t ticks);
	/* Returns whether a decoder should show the step's instruction. */
	bool (*step)(const struct step *step, uint64_t ticks);
	/* Optional. */
	void (*switched)(unsigned int cpu, uint32_t tid);
	/* Optional. How much of a snapshot is whole packets: tracing stops while one is taken. */
	size_t (*whole_packets)(uint8_t *data, size_t size);
};

extern const struct encoder pt_encoder, etm_encoder, spe_encoder;

#endif

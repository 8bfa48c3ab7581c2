// SPDX-License-Identifier: GPL-2.0
/* Arm SPE records of EL1 on one CPU, each with an address and a timestamp. */
#include "qemu-trace.h"

/* Far shorter than a CPU's, to hit code that runs only once. */
#define INTERVAL		5

#define HEADER_PC		0xb0
#define HEADER_OP_OTHER		0x48
#define HEADER_EVENTS		0x42
#define HEADER_TIMESTAMP	0x71
#define PC_NONSECURE_EL1	0xa0ULL
#define EVENT_RETIRED		2

static FILE *trace;
static unsigned int count;

static void put(uint8_t header, uint64_t payload, int size)
{
	fputc(header, trace);
	for (int i = 0; i < size; i++)
		fputc(payload >> 8 * i, trace);
}

static void begin(FILE *out, const struct step *step __attribute__((unused)),
		  uint64_t ticks __attribute__((unused)))
{
	trace = out;
}

static bool step(const struct step *step, uint64_t ticks)
{
	if (!step->insn || !in_kernel(step->pc) || ++count % INTERVAL)
		return false;

	put(HEADER_PC, PC_NONSECURE_EL1 << 56 | step->pc << 8 >> 8, 8);
	put(HEADER_OP_OTHER, 0, 1);
	put(HEADER_EVENTS, EVENT_RETIRED, 1);
	put(HEADER_TIMESTAMP, ticks, 8);
	return true;
}

static void end(const struct step *step __attribute__((unused)),
		uint64_t ticks __attribute__((unused)))
{
	while (ftell(trace) % 8)
		fputc(0, trace);
}

const struct encoder spe_encoder = {
	.name = "arm_spe", .trace_type = 4, .begin = begin, .end = end, .step = step,
};

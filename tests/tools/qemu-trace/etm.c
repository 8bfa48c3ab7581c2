// SPDX-License-Identifier: GPL-2.0
/*
 * ETMv4.4 instruction trace of EL1 (Arm IHI 0064), in CoreSight frames. It has
 * only the timestamps that a trace unit asks for by itself: when it synchronises,
 * and at an exception, an exception return and an ISB.
 */
#include "qemu-trace.h"

#define TRACE_ID	0x10	/* CPU 0's in Linux */
#define SYNC_PERIOD	4096
#define FRAME_SIZE	16

enum header {
	TRACE_INFO		= 0x01,
	TIMESTAMP		= 0x02,
	TRACE_ON		= 0x04,
	EXCEPTION		= 0x06,
	EXCEPTION_RETURN	= 0x07,
	IGNORE			= 0x70,
	ADDRESS_AND_CONTEXT	= 0x85,
	ADDRESS_32		= 0x9a,
	ADDRESS_64		= 0x9d,
	ATOMS_2			= 0xd8,
	ATOMS_1			= 0xf6,
	ATOMS_3			= 0xf8,
};

#define CONTEXT_NONSECURE_AARCH64_EL1	0x31
#define EXCEPTION_HAS_ADDRESS		1

static const uint8_t exception_types[] = {
	[EXCEPTION_CALL] = 2, [EXCEPTION_BREAKPOINT] = 6, [EXCEPTION_FETCH] = 11,
	[EXCEPTION_FAULT] = 12, [EXCEPTION_IRQ] = 14,
};

static FILE *trace;
static uint8_t frame[FRAME_SIZE];
static unsigned int filled, atoms, nr_atoms, since_sync;
static uint64_t last_address;

/* Bit 0 of an even byte tells an ID from data, whose own bit 0 goes in the last byte. */
static void put(uint8_t byte)
{
	if (!filled) {
		frame[filled++] = TRACE_ID << 1 | 1;
		frame[FRAME_SIZE - 1] = 0;
	}
	if (filled % 2 == 0) {
		frame[FRAME_SIZE - 1] |= (byte & 1) << filled / 2;
		byte &= ~1;
	}
	frame[filled++] = byte;
	if (filled == FRAME_SIZE - 1) {
		fwrite(frame, sizeof(frame), 1, trace);
		filled = 0;
	}
	since_sync++;
}

static void flush_atoms(void)
{
	static const uint8_t headers[] = { 0, ATOMS_1, ATOMS_2, ATOMS_3 };

	if (nr_atoms)
		put(headers[nr_atoms] | atoms);
	atoms = 0;
	nr_atoms = 0;
}

static void put_atom(bool taken)
{
	atoms |= taken << nr_atoms;
	if (++nr_atoms == 3)
		flush_atoms();
}

static void put_header(enum header header)
{
	flush_atoms();
	put(header);
}

static void put_address_as(enum header header, uint64_t address)
{
	put_header(header);
	put(address >> 2 & 0x7f);
	put(address >> 9 & 0x7f);
	for (int shift = 16; shift < (header == ADDRESS_32 ? 32 : 64); shift += 8)
		put(address >> shift);
	if (header == ADDRESS_AND_CONTEXT)
		put(CONTEXT_NONSECURE_AARCH64_EL1);
	last_address = address;
}

static void put_address(uint64_t address)
{
	put_address_as(address >> 32 == last_address >> 32 ? ADDRESS_32 : ADDRESS_64, address);
}

static void put_timestamp(uint64_t ticks)
{
	put_header(TIMESTAMP);
	for (int shift = 0; shift < 56; shift += 7)
		put(ticks >> shift | 0x80);
	put(ticks >> 56);
}

static void put_sync(void)
{
	flush_atoms();
	for (int i = 0; i < 11; i++)
		put(0);
	put(0x80);
	put(TRACE_INFO);
	put(0);
	since_sync = 0;
}

static void trace_on(uint64_t pc, uint64_t ticks)
{
	put_header(TRACE_ON);
	put_address_as(ADDRESS_AND_CONTEXT, pc);
	put_timestamp(ticks);
}

static void begin(FILE *out, uint64_t pc, uint64_t ticks)
{
	trace = out;
	put_sync();
	trace_on(pc, ticks);
}

static void put_insn(const struct step *step, uint64_t ticks)
{
	enum insn_kind kind = step->insn->kind;

	put_atom(kind != INSN_CONDITIONAL || step->next != step->pc + 4);
	if (kind == INSN_ERET)
		put_header(EXCEPTION_RETURN);
	if ((kind == INSN_INDIRECT || kind == INSN_ERET) && in_kernel(step->next))
		put_address(step->next);
	if (kind == INSN_ISB || kind == INSN_ERET)
		put_timestamp(ticks);

	if (since_sync >= SYNC_PERIOD && in_kernel(step->next)) {
		put_sync();
		put_address_as(ADDRESS_AND_CONTEXT, step->next);
		put_timestamp(ticks);
	}
}

static bool step(const struct step *step, uint64_t ticks)
{
	if (!in_kernel(step->pc)) {
		if (in_kernel(step->next))
			trace_on(step->next, ticks);
	} else if (!step->insn) {
		put_header(EXCEPTION);
		put(exception_types[step->exception] << 1 | EXCEPTION_HAS_ADDRESS);
		put_address(step->pc);
		put_address(step->next);
		put_timestamp(ticks);
	} else if (step->insn->kind != INSN_PLAIN) {
		put_insn(step, ticks);
	}
	return in_kernel(step->pc);
}

static void end(uint64_t pc __attribute__((unused)), uint64_t ticks)
{
	put_timestamp(ticks);
	for (int i = 0; i < 2 * FRAME_SIZE || filled; i++)
		put(IGNORE);
}

const struct encoder etm_encoder = { "cs_etm", 3, begin, step, end };

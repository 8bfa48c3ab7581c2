// SPDX-License-Identifier: GPL-2.0
/*
 * ETMv4.4 (Arm IHI 0064) or ETE 1.1 instruction trace. It has only the timestamps
 * that a trace unit asks for by itself: when it synchronises, and unless they are
 * sparse at an exception, an exception return and an ISB.
 */
#include <string.h>

#include "qemu-trace.h"

#define TRACE_ID(cpu)	(0x10 + 2 * (cpu))	/* Linux's */
#define SYNC_PERIOD	4096
#define MAX_SPECULATION	32
#define MAX_RETURNS	15

enum header {
	TRACE_INFO		= 0x01,
	TIMESTAMP		= 0x02,
	TRACE_ON		= 0x04,
	EXCEPTION		= 0x06,
	EXCEPTION_RETURN	= 0x07,
	COMMIT			= 0x2d,
	CANCEL			= 0x2e,
	MISPREDICT		= 0x30,
	IGNORE			= 0x70,
	CONTEXT			= 0x81,
	ADDRESS_AND_CONTEXT	= 0x85,
	TIMESTAMP_MARKER	= 0x88,
	ADDRESS_32		= 0x9a,
	ADDRESS_64		= 0x9d,
	ATOMS_2			= 0xd8,
	ATOMS_1			= 0xf6,
	ATOMS_3			= 0xf8,
};

/* These follow a zero. */
#define OVERFLOW			0x05
#define END_OF_SYNC			0x80

#define CONTEXT_NONSECURE_AARCH64	0x30
#define CONTEXT_HAS_ID			0x80
#define EXCEPTION_HAS_ADDRESS		1

/* Words of perf's description of the trace, and then of each CPU. */
enum { INFO_CPUS = 1, INFO_SNAPSHOTS, INFO_FIRST_CPU };
enum {
	INFO_MAGIC, INFO_PARAMETERS = 2, INFO_CONFIGR, INFO_IDR1 = 6, INFO_IDR8 = 8,
	INFO_DEVARCH = 10
};
#define MAGIC_ETMV4	0x4040404040404040
#define IDR1_ETMV4_4	0x4100f440
#define CONFIGR_CID	(1 << 6)
#define CONFIGR_RS	(1 << 12)

static const uint8_t exception_types[] = {
	[EXCEPTION_CALL] = 2, [EXCEPTION_BREAKPOINT] = 6, [EXCEPTION_FETCH] = 11,
	[EXCEPTION_FAULT] = 12, [EXCEPTION_IRQ] = 14,
};

static struct sink sinks[MAX_CPUS];

static struct {
	struct sink *sink;
	unsigned int atoms, nr_atoms, since_sync;
	unsigned int uncommitted, branches;
	uint64_t last_address, last_ticks;
	uint64_t returns[MAX_RETURNS];	/* a ring, with 0 for none */
	unsigned int top;
	uint32_t tid;	/* plus one; 0 until it is known */
} cpus[MAX_CPUS], *cpu;

/* ETE goes with a buffer for each CPU, which has no frames. */
static void put(uint8_t byte)
{
	if (options.ete)
		fputc(byte, cpu->sink->out);
	else
		sink_put(cpu->sink, TRACE_ID(cpu - cpus), byte);
	cpu->since_sync++;
}

static void flush_atoms(void)
{
	static const uint8_t headers[] = { 0, ATOMS_1, ATOMS_2, ATOMS_3 };

	if (cpu->nr_atoms)
		put(headers[cpu->nr_atoms] | cpu->atoms);
	cpu->atoms = 0;
	cpu->nr_atoms = 0;
}

static void put_atom(bool taken)
{
	cpu->atoms |= taken << cpu->nr_atoms;
	if (++cpu->nr_atoms == 3)
		flush_atoms();
}

static void put_header(enum header header)
{
	flush_atoms();
	put(header);
}

static unsigned int level_at(uint64_t address)
{
	return in_kernel(address) ? 1 + options.guest : 0;
}

static void put_context(unsigned int level)
{
	put(CONTEXT_NONSECURE_AARCH64 | level | (cpu->tid ? CONTEXT_HAS_ID : 0));
	for (int shift = 0; cpu->tid && shift < 32; shift += 8)
		put((cpu->tid - 1) >> shift);
}

static void put_address_as(enum header header, uint64_t address)
{
	put_header(header);
	put(address >> 2 & 0x7f);
	put(address >> 9 & 0x7f);
	for (int shift = 16; shift < (header == ADDRESS_32 ? 32 : 64); shift += 8)
		put(address >> shift);
	cpu->last_address = address;
}

static void put_address_and_context(uint64_t address, unsigned int level)
{
	put_address_as(ADDRESS_AND_CONTEXT, address);
	put_context(level);
}

static void put_address(uint64_t address)
{
	put_address_as(address >> 32 == cpu->last_address >> 32 ? ADDRESS_32 : ADDRESS_64, address);
}

static void put_target(const struct step *step)
{
	if (level_at(step->pc) == level_at(step->next))
		put_address(step->next);
	else
		put_address_and_context(step->next, level_at(step->next));
}

static void put_timestamp(uint64_t ticks)
{
	if (options.ete)
		put_header(TIMESTAMP_MARKER);
	put_header(TIMESTAMP);
	for (int shift = 0; shift < 56; shift += 7)
		put(ticks >> shift | 0x80);
	put(ticks >> 56);
	cpu->last_ticks = ticks;
}

static void offer_timestamp(uint64_t ticks)
{
	if (!options.sparse_time || ticks - cpu->last_ticks >= SLEEP_TICKS)
		put_timestamp(ticks);
}

static void commit_all_but(unsigned int kept)
{
	if (options.speculation && cpu->uncommitted > kept) {
		put_header(COMMIT);
		put(cpu->uncommitted - kept);
		cpu->uncommitted = kept;
	}
}

/* Now and then the CPU guesses wrong, goes on to an indirect branch, and takes that back. */
static void put_branch(bool taken, bool conditional, uint64_t pc)
{
	if (cpu->uncommitted > MAX_SPECULATION / 4)
		commit_all_but(2);
	cpu->uncommitted++;

	if (!options.speculation || !conditional || ++cpu->branches % 7) {
		put_atom(taken);
		return;
	}

	put_atom(!taken);
	put_atom(cpu->branches & 1);
	put_atom(true);
	put_address(pc);
	put_header(CANCEL);
	put(2);
	put(MISPREDICT);
}

static void put_exception(enum exception exception, uint64_t pc)
{
	put_header(EXCEPTION);
	put(exception_types[exception] << 1 | EXCEPTION_HAS_ADDRESS);
	put_address(pc);
	cpu->uncommitted++;
	commit_all_but(0);
}

static void put_sync(void)
{
	commit_all_but(0);
	flush_atoms();
	for (int i = 0; i < 11; i++)
		put(0);
	put(END_OF_SYNC);
	put(TRACE_INFO);
	put(0);
	cpu->since_sync = 0;
	memset(cpu->returns, 0, sizeof(cpu->returns));
}

static void trace_on(uint64_t pc)
{
	memset(cpu->returns, 0, sizeof(cpu->returns));
	put_header(TRACE_ON);
	put_address_and_context(pc, level_at(pc));
}

static void start(uint64_t pc, uint64_t ticks)
{
	put_sync();
	if (is_traced(pc))
		trace_on(pc);
	put_timestamp(ticks);
}

/* A recording for ETE has one more word for each CPU, so it serves for both. */
static void describe(uint64_t *info)
{
	uint64_t *unit = &info[INFO_FIRST_CPU];

	info[INFO_SNAPSHOTS] = options.snapshots;
	for (uint32_t i = 0; i < (uint32_t)info[INFO_CPUS]; i++) {
		if (!options.ete && unit[INFO_MAGIC] != MAGIC_ETMV4) {
			unit[INFO_MAGIC] = MAGIC_ETMV4;
			unit[INFO_IDR1] = IDR1_ETMV4_4;
			unit[INFO_DEVARCH] = unit[INFO_DEVARCH + 1];
		}
		unit[INFO_CONFIGR] |= options.compress_returns ? CONFIGR_RS : 0;
		if (options.no_context_id)
			unit[INFO_CONFIGR] &= ~CONFIGR_CID;
		unit[INFO_IDR8] = options.speculation ? MAX_SPECULATION : 0;
		unit += INFO_PARAMETERS + 1 + unit[INFO_PARAMETERS];
	}
}

static void begin(FILE *out, const struct step *step, uint64_t ticks)
{
	cpu = &cpus[step->cpu];
	cpu->sink = &sinks[options.shared_sink ? 0 : step->cpu];
	cpu->sink->out = out;
	start(step->next, ticks);
}

/* Keeps the return stack. Returns whether that predicts where @step leads. */
static bool is_predicted(const struct step *step)
{
	if (step->insn->calls) {
		cpu->top = (cpu->top + 1) % MAX_RETURNS;
		cpu->returns[cpu->top] = step->pc + 4;
	}
	if (!options.compress_returns || !step->insn->returns ||
	    cpu->returns[cpu->top] != step->next)
		return false;

	cpu->returns[cpu->top] = 0;
	cpu->top = (cpu->top + MAX_RETURNS - 1) % MAX_RETURNS;
	return true;
}

/* Its kernel is where the host's is, but is other code. */
static void run_guest(uint64_t pc)
{
	put_address_and_context(pc, 1);
	for (int i = 0; i < 8; i++)
		put_branch(i % 3, false, pc);
	put_exception(EXCEPTION_IRQ, pc + 64);
}

static void put_insn(const struct step *step, uint64_t ticks)
{
	enum insn_kind kind = step->insn->kind;
	bool conditional = kind == INSN_CONDITIONAL;

	put_branch(!conditional || step->next != step->pc + 4, conditional, step->pc);
	if (kind == INSN_ERET && !options.ete)
		put_header(EXCEPTION_RETURN);
	if (!is_predicted(step) && (kind == INSN_INDIRECT || kind == INSN_ERET) &&
	    is_traced(step->next))
		put_target(step);
	else if (kind == INSN_ERET && options.guest)
		run_guest(step->pc - 256);
	if (kind == INSN_ISB || kind == INSN_ERET)
		offer_timestamp(ticks);

	if (cpu->since_sync >= SYNC_PERIOD && is_traced(step->next)) {
		put_sync();
		put_address_and_context(step->next, level_at(step->next));
		put_timestamp(ticks);
	}
}

static bool step(const struct step *step, uint64_t ticks)
{
	cpu = &cpus[step->cpu];
	if (!is_traced(step->pc)) {
		if (in_kernel(step->next)) {
			trace_on(step->next);
			offer_timestamp(ticks);
		}
	} else if (!step->insn) {
		put_exception(step->exception, step->pc);
		put_target(step);
		offer_timestamp(ticks);
	} else if (step->insn->kind != INSN_PLAIN) {
		put_insn(step, ticks);
	}
	return is_traced(step->pc);
}

static void switched(unsigned int index, uint32_t tid)
{
	cpu = &cpus[index];
	if (cpu->tid == tid + 1 || options.no_context_id)
		return;

	cpu->tid = tid + 1;
	put_header(CONTEXT);
	put_context(1 + options.guest);
}

static void overflowed(const struct step *step, uint64_t ticks)
{
	cpu = &cpus[step->cpu];
	cpu->atoms = 0;
	cpu->nr_atoms = 0;
	cpu->uncommitted = 0;
	put(0);
	put(OVERFLOW);
	start(step->next, ticks);
}

static void end(const struct step *step, uint64_t ticks)
{
	cpu = &cpus[step->cpu];
	/* So that what ran after the last branch is in the trace too. */
	if (is_traced(step->next))
		put_exception(EXCEPTION_IRQ, step->next);
	commit_all_but(0);
	put_timestamp(ticks);
	for (int i = 0; i < 2 * FRAME_SIZE || cpu->sink->filled || ftell(cpu->sink->out) % 8; i++)
		put(IGNORE);
}

const struct encoder etm_encoder = {
	.name = "cs_etm", .trace_type = 3, .describe = describe, .begin = begin, .end = end,
	.overflowed = overflowed, .step = step, .switched = switched,
};

// SPDX-License-Identifier: GPL-2.0
/*
 * Read what the CPUs ran, in turns on one thread, from QEMU's -d in_asm,exec,nochain,int.
 *
 * "IN:" lists a block when it is translated, and each "Trace" line runs one. How
 * far that got is told only by what follows it.
 */
#include <capstone/capstone.h>
#include <ctype.h>
#include <err.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "qemu-trace.h"

#define MAX_BLOCK_INSNS	512

/* Known by the address of its translation: the code may run at several of its own. */
struct block {
	uint64_t host;
	size_t nr;
	struct insn insns[];
};

static bool (*visit)(const struct step *step);
static bool stopped;
static void *blocks;

/* The block that was translated last. */
static struct {
	uint64_t pc;
	size_t size;
	uint8_t bytes[MAX_BLOCK_INSNS * 15];
	bool is_arm64;
} listing;

/* What has run, but for where it led: the start of a block, or else an exception. */
static struct pending {
	const struct insn *insns;
	size_t nr;
	uint64_t pc;
	bool is_exception;
	enum exception exception;
	uint64_t gdt;
} cpus[MAX_CPUS], *pending = cpus;

/* x86 logs an exception without its CPU, but with that CPU's GDT. */
static struct pending stray;

static bool starts(const char *s, const char *prefix)
{
	return !strncmp(s, prefix, strlen(prefix));
}

static uint64_t hex_after(const char *line, const char *mark)
{
	const char *pos = strstr(line, mark);

	if (!pos)
		errx(1, "QEMU's log has no \"%s\" in: %s", mark, line);
	return strtoull(pos + strlen(mark), NULL, 16);
}

static enum insn_kind arm64_kind(uint32_t op)
{
	if ((op & 0x7c000000) == 0x14000000)
		return INSN_DIRECT;
	if ((op & 0x7c000000) == 0x34000000 || (op & 0xff000000) == 0x54000000)
		return INSN_CONDITIONAL;
	if ((op & 0xfe000000) == 0xd6000000)
		return (op >> 21 & 15) == 4 ? INSN_ERET : INSN_INDIRECT;
	return (op & 0xfffff0ff) == 0xd50330df ? INSN_ISB : INSN_PLAIN;
}

/* By Capstone, so as to share nothing with the decoder under test. */
static enum insn_kind x86_kind(const cs_insn *decoded)
{
	const char *text = decoded->mnemonic;

	if (starts(text, "bnd "))
		text += strlen("bnd ");

	if (starts(text, "jmp") || starts(text, "call"))
		return isdigit(*decoded->op_str) ? INSN_DIRECT : INSN_INDIRECT;
	if (starts(text, "j") || starts(text, "loop"))
		return INSN_CONDITIONAL;
	if (starts(text, "ret") || starts(text, "iret") || starts(text, "sys") ||
	    starts(text, "ljmp") || starts(text, "lcall"))
		return INSN_INDIRECT;
	return starts(text, "rep") ? INSN_REP : INSN_PLAIN;
}

/* "0xADDRESS:  BYTES  TEXT", with single bytes on x86 and a word on arm64. */
static void list_bytes(const char *line)
{
	char *pos, *end;
	uint64_t addr = strtoull(line, &pos, 16);

	if (!listing.size)
		listing.pc = addr;

	for (pos += 2; pos[0] == ' ' && isxdigit(pos[1]); pos = end) {
		uint32_t unit = strtoul(pos, &end, 16);
		size_t size = (end - pos) / 2;

		if ((size != 1 && size != 4) || listing.size + size > sizeof(listing.bytes))
			errx(1, "QEMU's log has a strange listing: %s", line);
		memcpy(listing.bytes + listing.size, &unit, size);
		listing.size += size;
		listing.is_arm64 = size == 4;
	}
}

/* Not by the listing's own lines, which go wrong after a block's first KiB. */
static struct insn decode_x86(const uint8_t *bytes, size_t size, uint64_t pc)
{
	static struct cs_insn *decoded;
	static size_t capstone;

	if (!decoded && !cs_open(CS_ARCH_X86, CS_MODE_64, &capstone))
		decoded = cs_malloc(capstone);
	if (!decoded || !cs_disasm_iter(capstone, &bytes, &size, &pc, decoded))
		errx(1, "Capstone cannot decode the instruction at %" PRIx64, pc);

	return (struct insn){
		.len = decoded->size,
		.kind = x86_kind(decoded),
		/* Not a call of the next instruction. */
		.calls = decoded->id == X86_INS_CALL && strtoull(decoded->op_str, NULL, 0) != pc,
		.returns = decoded->id == X86_INS_RET,
	};
}

static struct insn decode_listed(size_t offset)
{
	const uint8_t *bytes = listing.bytes + offset;
	struct insn insn = { .len = 4 };
	uint32_t word;

	if (listing.is_arm64) {
		memcpy(&word, bytes, sizeof(word));
		insn.kind = arm64_kind(word);
		insn.calls = word >> 26 == 0x25 || (word & 0xfee00000) == 0xd6200000;
		insn.returns = (word & 0xffe00000) == 0xd6400000;
	} else {
		insn = decode_x86(bytes, listing.size - offset, listing.pc + offset);
	}
	insn.offset = offset;
	memcpy(insn.bytes, bytes, insn.len);
	return insn;
}

static void emit(uint64_t pc, uint64_t next, const struct insn *insn)
{
	struct step step = { pc, next, insn, pending->exception, pending - cpus };

	stopped = stopped || !visit(&step);
}

/* The CPU is at @next. */
static void arrive(uint64_t next)
{
	if (pending->is_exception)
		emit(pending->pc, next, NULL);

	for (size_t i = 0; i < pending->nr; i++) {
		const struct insn *insn = &pending->insns[i];
		uint64_t pc = pending->pc + insn->offset;

		/* QEMU comes back to it for each round. */
		if (insn->kind != INSN_REP || next != pc)
			emit(pc, i + 1 < pending->nr ? pc + insn->len : next, insn);
	}
	pending->nr = 0;
	pending->is_exception = false;
}

/* The block was left before the instruction at @pc, if it has one there. */
static void cut_short(uint64_t pc)
{
	for (size_t i = 0; i < pending->nr; i++) {
		if (pending->pc + pending->insns[i].offset == pc)
			pending->nr = i;
	}
	arrive(pc);
}

static void take_exception(enum exception exception, uint64_t pc)
{
	if (exception == EXCEPTION_BREAKPOINT || exception == EXCEPTION_FAULT)
		cut_short(pc);
	else
		arrive(pc);

	pending->is_exception = true;
	pending->exception = exception;
	pending->pc = pc;
}

static void select_cpu(uint64_t cpu)
{
	if (cpu >= MAX_CPUS)
		errx(1, "the guest has more than %d CPUs", MAX_CPUS);
	pending = &cpus[cpu];
}

static void take_stray_exception(void)
{
	pending->gdt = stray.gdt;
	take_exception(stray.exception, stray.pc);
	stray.is_exception = false;
}

static void find_cpu_by_gdt(uint64_t gdt)
{
	stray.gdt = gdt;
	for (int cpu = 0; cpu < MAX_CPUS && stray.is_exception; cpu++) {
		if (cpus[cpu].gdt == gdt) {
			select_cpu(cpu);
			take_stray_exception();
		}
	}
}

static int compare_blocks(const void *a, const void *b)
{
	const struct block *x = a, *y = b;

	return (x->host > y->host) - (x->host < y->host);
}

static void add_block(uint64_t host)
{
	struct insn insns[MAX_BLOCK_INSNS];
	struct block *block, **slot;
	size_t nr = 0;

	for (size_t pos = 0; pos < listing.size && nr < MAX_BLOCK_INSNS; pos += insns[nr++].len)
		insns[nr] = decode_listed(pos);

	block = malloc(sizeof(*block) + nr * sizeof(*insns));
	if (!block)
		err(1, "malloc");
	block->host = host;
	block->nr = nr;
	memcpy(block->insns, insns, nr * sizeof(*insns));

	slot = tsearch(block, &blocks, compare_blocks);
	if (!slot)
		err(1, "tsearch");
	*slot = block;
}

/* "Trace CPU: HOST [BASE/PC/FLAGS/FLAGS]" */
static void run_block(const char *line)
{
	struct block key = { .host = hex_after(line, ": ") }, **slot;
	uint64_t pc = hex_after(line, "/");

	select_cpu(hex_after(line, "Trace "));
	/* The first with its GDT. */
	if (stray.is_exception)
		take_stray_exception();

	arrive(pc);
	if (listing.size && listing.pc == pc)
		add_block(key.host);
	listing.size = 0;

	/* The log may begin within a block or two of older translations. */
	slot = tfind(&key, &blocks, compare_blocks);
	if (!slot && blocks)
		warnx("QEMU's log does not list the block at %" PRIx64, pc);
	pending->insns = slot ? (*slot)->insns : NULL;
	pending->nr = slot ? (*slot)->nr : 0;
	pending->pc = pc;
}

static enum exception arm64_exception(const char *line)
{
	if (strstr(line, "[IRQ]") || strstr(line, "[FIQ]"))
		return EXCEPTION_IRQ;
	if (strstr(line, "[SVC]"))
		return EXCEPTION_CALL;
	if (strstr(line, "[Breakpoint]"))
		return EXCEPTION_BREAKPOINT;
	return strstr(line, "[Prefetch Abort]") ? EXCEPTION_FETCH : EXCEPTION_FAULT;
}

static enum exception x86_exception(uint64_t vector)
{
	if (vector == 3)
		return EXCEPTION_BREAKPOINT;
	return vector == 2 || vector >= 32 ? EXCEPTION_IRQ : EXCEPTION_FAULT;
}

static void read_exception(const char *line)
{
	if (starts(line, "Taking exception")) {
		select_cpu(hex_after(line, "on CPU "));
		stray.exception = arm64_exception(line);
	} else if (starts(line, "...with ELR")) {
		take_exception(stray.exception, hex_after(line, "ELR "));
	} else if (strstr(line, ": v=")) {
		stray.is_exception = true;
		stray.exception = x86_exception(hex_after(line, "v="));
		stray.pc = hex_after(line, " pc=");
	} else if (starts(line, "GDT=")) {
		find_cpu_by_gdt(hex_after(line, "GDT="));
	}
}

bool read_qemu_log(FILE *log, bool (*visitor)(const struct step *step))
{
	char line[512];

	visit = visitor;
	while (!stopped && fgets(line, sizeof(line), log)) {
		if (starts(line, "Trace "))
			run_block(line);
		else if (starts(line, "0x"))
			list_bytes(line);
		else if (starts(line, "IN:"))
			listing.size = 0;
		else if (starts(line, "Stopped execution of TB chain"))
			cut_short(hex_after(line, "["));
		else if (starts(line, "cpu_io_recompile: rewound"))
			cut_short(hex_after(line, "TB to "));
		else
			read_exception(line);
	}
	return stopped;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Intel PT without return compression, through libipt's encoder. Time is given
 * by TSC packets, about as often as a CPU would send MTC packets.
 */
#include <err.h>
#include <intel-pt.h>

#include "qemu-trace.h"

#define PSB_PERIOD	4096
#define TSC_PERIOD	128
#define TNT_8_BITS	6

static struct pt_encoder *libipt;
static uint8_t buffer[32];
static FILE *trace;
static struct pt_packet_tnt tnt;
static uint64_t last_ip, last_tsc;
static size_t since_psb;

static void put(struct pt_packet packet)
{
	int size = pt_enc_sync_set(libipt, 0) ?: pt_enc_next(libipt, &packet);

	if (size < 0)
		errx(1, "libipt: %s", pt_errstr(pt_errcode(size)));
	fwrite(buffer, size, 1, trace);
	since_psb += size;
}

static void flush_tnt(void)
{
	if (tnt.bit_size)
		put((struct pt_packet){ .type = ppt_tnt_8, .payload.tnt = tnt });
	tnt = (struct pt_packet_tnt){};
}

static void put_ip(enum pt_packet_type type, uint64_t ip)
{
	struct pt_packet_ip payload = { pt_ipc_sext_48, ip };

	if (!ip)
		payload.ipc = pt_ipc_suppressed;
	else if (ip >> 16 == last_ip >> 16)
		payload.ipc = pt_ipc_update_16;
	else if (ip >> 32 == last_ip >> 32)
		payload.ipc = pt_ipc_update_32;
	last_ip = ip ?: last_ip;

	flush_tnt();
	put((struct pt_packet){ .type = type, .payload.ip = payload });
}

static void put_tsc(uint64_t ticks)
{
	flush_tnt();
	put((struct pt_packet){ .type = ppt_tsc, .payload.tsc.tsc = ticks });
	last_tsc = ticks;
}

/* @ip is 0 while tracing is off. */
static void put_psb(uint64_t ip, uint64_t ticks)
{
	flush_tnt();
	put((struct pt_packet){ .type = ppt_psb });
	last_ip = 0;
	put_tsc(ticks);
	put((struct pt_packet){ .type = ppt_mode,
				.payload.mode = { pt_mol_exec, .bits.exec.csl = 1 } });
	if (ip)
		put_ip(ppt_fup, ip);
	put((struct pt_packet){ .type = ppt_psbend });
	since_psb = 0;
}

static void begin(FILE *out, uint64_t pc, uint64_t ticks)
{
	struct pt_config config;

	pt_config_init(&config);
	config.begin = buffer;
	config.end = buffer + sizeof(buffer);
	libipt = pt_alloc_encoder(&config);
	if (!libipt)
		errx(1, "libipt has no encoder to give");

	trace = out;
	put_psb(0, ticks);
	put_ip(ppt_tip_pge, pc);
}

static bool step(const struct step *step, uint64_t ticks)
{
	enum insn_kind kind = step->insn ? step->insn->kind : INSN_INDIRECT;

	if ((!in_kernel(step->pc) && !in_kernel(step->next)) ||
	    (kind != INSN_CONDITIONAL && kind != INSN_INDIRECT))
		return in_kernel(step->pc);

	if (ticks - last_tsc >= TSC_PERIOD)
		put_tsc(ticks);

	if (!in_kernel(step->pc)) {
		put_ip(ppt_tip_pge, step->next);
	} else if (kind == INSN_CONDITIONAL) {
		tnt.payload = tnt.payload << 1 | (step->next != step->pc + step->insn->len);
		if (++tnt.bit_size == TNT_8_BITS)
			flush_tnt();
	} else if (!in_kernel(step->next)) {
		put_ip(ppt_tip_pgd, 0);
	} else {
		/* INT3 too is traced as an event at its address, not as an instruction. */
		if (!step->insn)
			put_ip(ppt_fup, step->pc);
		put_ip(ppt_tip, step->next);
		if (since_psb >= PSB_PERIOD)
			put_psb(step->next, ticks);
	}
	return in_kernel(step->pc);
}

static void end(uint64_t pc, uint64_t ticks)
{
	put_tsc(ticks);
	put_ip(ppt_fup, pc);
	put_ip(ppt_tip_pgd, 0);
	while (ftell(trace) % 8)
		put((struct pt_packet){ .type = ppt_pad });
}

const struct encoder pt_encoder = { "intel_pt", 1, begin, step, end };

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Compare recorded text with the file that it was built as, and judge each
 * difference by its contents. That the file lists a place for patching explains
 * nothing, and neither does a record of the write: the place must hold one of
 * the things that its mechanism writes.
 *
 * check.c walks over one stretch of text, and ARCH-check.c knows what each kind
 * of site may hold.
 */
#ifndef __PERF_KTEXT_CHECK_H
#define __PERF_KTEXT_CHECK_H

#include "ktext/arch/file.h"
#include "ktext/model/replay.h"

/* A longer run of unexplained bytes is split. */
#define TEXT_MAX_UNEXPLAINED 256

/* The kinds that are not mechanisms. Compare them as pointers. */
extern const char text_unexplained[], text_unchecked[];

struct text_finding {
	u64 addr;
	u32 len;
	const char *kind;
	const char *site;		/* with those two: what the file lists there, or NULL */
	const struct text_sym *sym;	/* or NULL */
	u64 call;			/* the ftrace call that it belongs to, or 0 */
	bool raw;			/* on x86 it need not begin with an instruction */
	const u8 *built;		/* from @addr on, if a file is the old side */
	size_t built_len;
};

/* A better fit is a greater number. */
enum text_fit {
	TEXT_WRONG,
	TEXT_UNSURE,	/* it depends on something that the recording lacks */
	TEXT_RIGHT,
};

/* For text_check.flags. */
#define TEXT_CHECK_UNKNOWN	(1 << 0)	/* the recording or the file lacks the byte */
#define TEXT_CHECK_SILENT	(1 << 1)	/* it changed with no record, and none was lost */
#define TEXT_CHECK_BREAKPOINT	(1 << 2)	/* what may be a kprobe's breakpoint hides it */
#define TEXT_CHECK_JUMP		(1 << 3)	/* the jump of an optimized kprobe hides it */
#define TEXT_CHECK_PROBE_START	(1 << 4)	/* the first byte of either */

struct text_check {
	struct kernel_text *text;
	const struct text_arch *arch;
	const struct text_replay *replay;
	struct text_file *kernel;
	u64 time;
	/* Gets each difference. @finding->built is valid only during the call. */
	int (*found)(struct text_check *c, const struct text_finding *finding);
	/* Gets each byte that the recording lacks, or has only from one side of a gap. */
	void (*missed)(struct text_check *c, u64 addr, enum text_byte state);
	bool (*makes_direct_calls)(struct text_check *c, const char *module);

	/* The stretch that is being checked. */
	struct text_file *file;			/* @kernel, or a module */
	const struct text_sites *sites;
	u64 ftrace_plts;			/* of the module, or 0 */
	u64 addr;
	size_t len;
	const u8 *built;
	u8 *now, *flags;

	/* private: */
	struct text_slot_copy {
		u64 addr;
		u8 bytes[16];
		u8 len;
	} *slots;
	size_t nr_slots;
	int err;
};

struct text_arch_check {
	u8 slot_size, relocation_size;
	/*
	 * Does @finding, which begins as all of @site, explain the byte at @addr?
	 * This may narrow the finding or rename its kind.
	 */
	enum text_fit (*check_site)(struct text_check *c, const struct text_site *site, u64 addr,
				    struct text_finding *finding);
	/* Optional: is the byte at @addr right, at a site that no table lists? */
	bool (*is_unlisted_site)(struct text_check *c, u64 addr, struct text_finding *finding);
	/* Hides the kprobe that the byte at @addr may belong to. */
	void (*hide_probe)(struct text_check *c, u64 addr);
	/* Is the kprobe at @addr a real one? Its own bytes are not hidden during the call. */
	enum text_fit (*check_probe)(struct text_check *c, u64 addr, bool jump);
};

extern const struct text_arch_check text_check_x86, text_check_arm64;

/* Call once the first group of members is set. */
int text_check__init(struct text_check *c);
/*
 * Checks the stretch, but for the bytes that are set in @unresolved, if given.
 * Returns 0, a negative errno, or 1 if another module may have replaced this one.
 */
int text_check__run(struct text_check *c, const u8 *unresolved);
void text_check__exit(struct text_check *c);

/* The rest is for the architectures. */

static inline const u8 *text_check__built(const struct text_check *c, u64 addr)
{
	return c->built + (addr - c->addr);
}

static inline const u8 *text_check__now(const struct text_check *c, u64 addr)
{
	return c->now + (addr - c->addr);
}

static inline bool text_check__covers(const struct text_check *c, u64 addr, size_t len)
{
	return addr - c->addr < c->len && len <= c->len - (addr - c->addr);
}

static inline enum text_fit text_fit__if(bool right)
{
	return right ? TEXT_RIGHT : TEXT_WRONG;
}

/* Are these the bytes at @addr, as far as they are known and no kprobe hides them? */
bool text_check__holds(const struct text_check *c, u64 addr, const u8 *bytes, size_t len);
void text_check__hide(struct text_check *c, u64 addr, size_t len, u8 flag);
/* Would all be well at @addr if it held @displaced in place of a breakpoint? */
bool text_check__displaces(struct text_check *c, u64 addr, const u8 *displaced, size_t len);

/* Up to 16 recorded bytes from anywhere. Returns how many are known, from the first on. */
#define text_check__read(c, addr, buf, len) \
	text_history__read_known(&(c)->text->history, (c)->time, addr, len, buf)
#define text_check__symbol(c, name) ((c)->kernel->symbol((c)->kernel, name))
/* The recorded symbol that begins at @addr, or NULL. */
const struct text_sym *text_check__entry(struct text_check *c, u64 addr);

/* For a branch to @target that leads to nothing right: may the recording have missed that code? */
enum text_fit text_check__stray(struct text_check *c, u64 target);
/* The same for a breakpoint that has no slot. */
enum text_fit text_check__slotless(struct text_check *c);
/* Are the bits of @mask, in each word of @site, as at another site of its constant? */
enum text_fit text_check__constant(struct text_check *c, const struct text_site *site, u32 mask);
/* May an ftrace site call @target? */
enum text_fit text_check__trampoline(struct text_check *c, u64 target,
				     struct text_finding *finding);

#endif /* __PERF_KTEXT_CHECK_H */

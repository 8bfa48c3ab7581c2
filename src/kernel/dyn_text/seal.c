// SPDX-License-Identifier: GPL-2.0
/*
 * The seal: is the text still what the kernel put there?
 *
 * Each block has the sum of its words, each multiplied by a secret odd number. The
 * kernel's own writes take the old words out of the sum and put the new ones in. Any
 * other write leaves the sum wrong by the same amount for good, even if one of the
 * kernel's covers it later. Damage goes unnoticed with a chance of 2^-32 at most, and
 * never if it is within one word. Whoever can write the sums can hide anything.
 *
 * seal_lock keeps writers out while a block is summed, and the text from being freed.
 */
#include <linux/kgdb.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/text_base.h>
#include <linux/text_seal.h>
#include <asm/sections.h>

#include "internal.h"

#define WORDS		(TEXT_SEAL_BLOCK / sizeof(u32))
#define IMAGE_PARTS	4

static DEFINE_RAW_SPINLOCK(seal_lock);
static u64 keys[WORDS] __read_mostly;
static struct text_seal image[IMAGE_PARTS] __read_mostly;
static bool sealing __read_mostly;

/* Words count from the start of a range, and the last may be cut short. */
static nokprobe_inline u32 word_at(const struct text_seal *seal, size_t offset)
{
	const u8 *bytes = (u8 *)seal->start + offset;
	size_t left = seal->size - offset;
	u32 word = 0;

	if (likely(left >= sizeof(word)))
		return get_unaligned_le32(bytes);
	while (left--)
		word = word << 8 | bytes[left];
	return word;
}

static nokprobe_inline u64 term(u32 word, size_t offset)
{
	return word * keys[offset / sizeof(word) % WORDS];
}

static u64 sum_block(const struct text_seal *seal, size_t offset)
{
	size_t end = min(offset + TEXT_SEAL_BLOCK, seal->size);
	const __le32 *word = (void *)seal->start + offset;
	const u64 *key = keys, *last = keys + (end - offset) / sizeof(*word);
	u64 sum = 0;

	/* Left to itself, the compiler adds up the products in a tree, which takes longer. */
#define ADD(i)	({ sum += get_unaligned_le32(word + (i)) * key[i]; OPTIMIZER_HIDE_VAR(sum); })
#define ADD4(i)	({ ADD(i); ADD((i) + 1); ADD((i) + 2); ADD((i) + 3); })
	for (; key + 16 <= last; key += 16, word += 16) {
		ADD4(0);
		ADD4(4);
		ADD4(8);
		ADD4(12);
	}
	for (; key < last; key++, word++)
		ADD(0);

	if (end % sizeof(*word))
		sum += word_at(seal, round_down(end, sizeof(*word))) * *key;
	return sum;
}

/* All but the first @used bytes are zero, and need not be read. */
static void seal_range(struct text_seal *seal, size_t used)
{
	unsigned long flags;
	size_t offset = 0;

	while (offset < seal->size) {
		raw_spin_lock_irqsave(&seal_lock, flags);
		do {
			seal->sums[offset / TEXT_SEAL_BLOCK] =
				offset < used ? sum_block(seal, offset) : 0;
			offset += TEXT_SEAL_BLOCK;
		} while (offset < seal->size && offset % PAGE_SIZE);
		WRITE_ONCE(seal->sealed, min(offset, seal->size));
		raw_spin_unlock_irqrestore(&seal_lock, flags);
		if (offset < seal->size)
			cond_resched();
	}
}

/* The range is in the tree, so writers find it. Needs dyn_text_mutex. */
void text_seal_add(struct dyn_text *text, u64 *sums, size_t used)
{
	/* Writers ignore these for as long as nothing is sealed. */
	text->seal.start = text->start;
	text->seal.size = text->end - text->start;
	text->seal.sums = sums;
	if (sealing)
		seal_range(&text->seal, used);
}

void text_seal_remove(struct dyn_text *text)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&seal_lock, flags);
	text->seal.sealed = 0;
	raw_spin_unlock_irqrestore(&seal_lock, flags);
}

void text_seal_image_part(void *start, void *end)
{
	struct text_seal *seal = image;

	while (seal < image + IMAGE_PARTS - 1 && seal->size)
		seal++;
	if (start == end || WARN_ON(seal->size))
		return;

	seal->sums = kvmalloc(text_seal_bytes(end - start), GFP_KERNEL | __GFP_NOFAIL);
	scoped_guard(raw_spinlock_irqsave, &seal_lock) {
		seal->start = (unsigned long)start;
		seal->size = end - start;
	}
	seal_range(seal, SIZE_MAX);
}

void __weak arch_text_seal_image(void)
{
	text_seal_image_part(_stext, _etext);
}

/* Until the text is read-only, there are writers that bypass text_seal_open(). */
void text_seal_init(void)
{
	const struct dyn_text *text;
	int i;

	for (i = 0; i < WORDS; i++)
		keys[i] = get_random_u64() | 1;

	guard(mutex)(&dyn_text_mutex);
	WRITE_ONCE(sealing, true);
	/* A write that has not seen that is over by now. */
	kick_all_cpus_sync();

	arch_text_seal_image();
	for (text = dyn_text_find_next(0); text; text = dyn_text_find_next(text->end))
		seal_range((struct text_seal *)&text->seal, SIZE_MAX);
}

static nokprobe_inline struct text_seal *find_seal(unsigned long addr)
{
	const struct dyn_text *text;
	int i;

	for (i = 0; i < IMAGE_PARTS; i++) {
		if (addr - image[i].start < image[i].size)
			return &image[i];
	}
	/* A module's own JIT tells of its writes by dyn_text_poke(), however it makes them. */
	text = dyn_text_find(addr, ~BIT(DYN_TEXT_JIT));
	return text ? (struct text_seal *)&text->seal : NULL;
}

static nokprobe_inline void add_words(struct text_seal *seal, unsigned long addr, size_t len,
				      int sign)
{
	size_t offset = addr - seal->start, end = min(offset + len, seal->sealed);

	for (offset = round_down(offset, sizeof(u32)); offset < end; offset += sizeof(u32))
		seal->sums[offset / TEXT_SEAL_BLOCK] += sign * term(word_at(seal, offset), offset);
}

/*
 * The architecture calls this before it writes to text, and text_seal_close() after,
 * with interrupts off throughout.
 */
struct text_seal *text_seal_open(const void *addr, size_t len)
{
	static struct text_seal none;
	struct text_seal *seal;

	if (unlikely(!READ_ONCE(sealing)))
		return NULL;

	/* A debugger has stopped the other CPUs, perhaps with the lock held. */
	if (!in_dbg_master()) {
		raw_spin_lock(&seal_lock);
		/* sparse cannot follow a lock that is only sometimes taken. */
		__release(&seal_lock);
	}
	seal = find_seal((unsigned long)addr) ?: &none;
	add_words(seal, (unsigned long)addr, len, -1);
	return seal;
}
NOKPROBE_SYMBOL(text_seal_open);

void text_seal_close(struct text_seal *seal, const void *addr, size_t len)
{
	if (unlikely(!seal))
		return;

	add_words(seal, (unsigned long)addr, len, 1);
	if (!in_dbg_master()) {
		__acquire(&seal_lock);
		raw_spin_unlock(&seal_lock);
	}
}
NOKPROBE_SYMBOL(text_seal_close);

static nokprobe_inline void change_word(struct text_seal *seal, const __le32 *addr, __le32 word)
{
	size_t offset = (unsigned long)addr - seal->start;

	if (offset < seal->sealed)
		seal->sums[offset / TEXT_SEAL_BLOCK] += term(le32_to_cpu(word), offset) -
							term(le32_to_cpu(*addr), offset);
}

static noinline void change_word_anywhere(const __le32 *addr, __le32 word)
{
	struct text_seal *seal = find_seal((unsigned long)addr);

	if (seal)
		change_word(seal, addr, word);
}
NOKPROBE_SYMBOL(change_word_anywhere);

/* For many small writes, between an open and a close of no bytes: @addr is about to get @word. */
void text_seal_word(const __le32 *addr, __le32 word)
{
	if (likely((unsigned long)addr - image->start < image->sealed))
		change_word(image, addr, word);
	else
		change_word_anywhere(addr, word);
}
NOKPROBE_SYMBOL(text_seal_word);

static void add_change(const struct text_seal *seal, const u8 *addr, const u8 *bytes, size_t len,
		       int sign)
{
	size_t offset = (unsigned long)addr - seal->start;

	for (; len && offset < READ_ONCE(seal->sealed); len--, offset++)
		atomic64_add(sign * (*bytes++ - *addr++) * term(1U << 8 * (offset % 4), offset),
			     (atomic64_t *)&seal->sums[offset / TEXT_SEAL_BLOCK]);
}

/* The owner of @text is about to write, in any context. The sums run ahead until it has. */
void text_seal_announce(const struct dyn_text *text, const u8 *addr, const u8 *bytes, size_t len)
{
	add_change(&text->seal, addr, bytes, len, 1);
}

static bool is_foreign(unsigned long caller)
{
#ifdef CONFIG_MODULES
	struct module *mod = __module_text_address(caller);

	/* A livepatch may stand in for the kernel's own code. */
	return mod && !is_livepatch_module(mod);
#else
	return false;
#endif
}

/* If a module asks for a write, takes out of the sums what that is about to put in. */
void text_seal_disown(unsigned long caller, const void *addr, const void *bytes, size_t len)
{
	struct text_seal *seal;
	unsigned long flags;

	if (!READ_ONCE(sealing))
		return;

	raw_spin_lock_irqsave(&seal_lock, flags);
	seal = find_seal((unsigned long)addr);
	if (seal && is_foreign(caller))
		add_change(seal, addr, bytes, len, -1);
	raw_spin_unlock_irqrestore(&seal_lock, flags);
}

/* The range that holds @addr, or the first one above it. Needs seal_lock. */
static const struct text_seal *find_next_seal(unsigned long addr, bool *is_jit)
{
	const struct dyn_text *text = dyn_text_find_next(addr);
	const struct text_seal *next, *part;

	/* One that is not sealed yet has never run, and one that is no longer will not again. */
	while (text && READ_ONCE(text->seal.sealed) != text->end - text->start)
		text = dyn_text_find_next(text->end);

	next = text ? &text->seal : NULL;
	for (part = image; part < image + IMAGE_PARTS; part++) {
		if (part->size && addr < part->start + part->size &&
		    (!next || part->start < next->start))
			next = part;
	}
	*is_jit = text && next == &text->seal && text->type == DYN_TEXT_JIT;
	return next;
}

static int check_blocks(struct text_seal_walk *walk)
{
	const struct text_seal *seal;
	size_t offset, len;
	int blocks;

	seal = find_next_seal(walk->next, &walk->is_jit);
	if (!seal)
		return -ENOENT;

	offset = round_down(max(walk->next, seal->start) - seal->start, TEXT_SEAL_BLOCK);
	for (blocks = 0; blocks < 8 && offset < seal->size; blocks++, offset += len) {
		len = min_t(size_t, seal->size - offset, TEXT_SEAL_BLOCK);
		walk->sum = READ_ONCE(seal->sums[offset / TEXT_SEAL_BLOCK]);
		walk->error = sum_block(seal, offset) - walk->sum;
		walk->next = seal->start + offset + len;
		walk->bytes += len;
		walk->blocks++;
		if (walk->error) {
			walk->addr = seal->start + offset;
			memset(walk->words, 0, sizeof(walk->words));
			memcpy(walk->words, (void *)walk->addr, len);
			return 1;
		}
	}
	return 0;
}

/*
 * Checks up to a page, from the first block at or after @walk->next, and moves on.
 * Returns 1 after a block that is wrong, -ENOENT at the end, or -EAGAIN while booting.
 */
int text_seal_check(struct text_seal_walk *walk)
{
	unsigned long flags;
	int ret;

	if (system_state < SYSTEM_RUNNING)
		return -EAGAIN;

	rcu_read_lock();
	raw_spin_lock_irqsave(&seal_lock, flags);
	ret = check_blocks(walk);
	raw_spin_unlock_irqrestore(&seal_lock, flags);
	rcu_read_unlock();
	return ret;
}

/* Modulo 2^64. Each step doubles the number of bits that are right. */
static u64 inverse(u64 odd)
{
	u64 x = odd;
	int i;

	for (i = 0; i < 5; i++)
		x *= 2 - odd * x;
	return x;
}

/*
 * The error of a block is the damage times its key, so dividing by the right key
 * gives a small number. That finds one damaged word, and also one with the byte
 * after it, as an x86 branch has. Returns its offset and what should be there, or -1.
 */
int text_seal_locate(const struct text_seal_walk *walk, u8 expected[8])
{
	u32 next, first, last;
	u64 word, divider;
	int pass, i;

	for (pass = 0; pass < 2; pass++) {
		for (i = 0; i < WORDS - pass; i++) {
			next = i + 1 < WORDS ? le32_to_cpu(walk->words[i + 1]) : 0;
			first = pass ? next & ~0xff : next;
			last = pass ? next | 0xff : next;
			divider = inverse(keys[i]);
			do {
				word = le32_to_cpu(walk->words[i]) - divider *
				       (walk->error - ((u64)next - first) * keys[(i + 1) % WORDS]);
				if (word <= U32_MAX) {
					put_unaligned_le64(word | (u64)first << 32, expected);
					return i * sizeof(u32);
				}
			} while (first++ != last);
		}
	}
	return -1;
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The seal on kernel text, as an architecture sees it. To select HAVE_TEXT_SEAL it
 * must make every write to text that has run, or can run, like this:
 *
 *	local_irq_save(flags);
 *	seal = text_seal_open(addr, len);
 *	write(addr, bytes, len);
 *	text_seal_close(seal, addr, len);
 *	local_irq_restore(flags);
 *
 * See Documentation/core-api/text-seal.rst.
 */
#ifndef _LINUX_TEXT_SEAL_H
#define _LINUX_TEXT_SEAL_H

#include <linux/instruction_pointer.h>
#include <linux/types.h>

struct text_seal {
#ifdef CONFIG_TEXT_SEAL
	unsigned long start;
	size_t size;
	size_t sealed;		/* so many bytes have their sums */
	u64 *sums;
#endif
};

void text_seal_word(const __le32 *addr, __le32 word);

#ifdef CONFIG_TEXT_SEAL

void text_seal_init(void);
struct text_seal *text_seal_open(const void *addr, size_t len);
void text_seal_close(struct text_seal *seal, const void *addr, size_t len);

/*
 * No function that patches is exported. Each starts with this, so that a module which
 * has found its address leaves the seal broken. They must not be inlined into each other.
 */
#define text_seal_check_caller(addr, bytes, len) do {			\
	if (unlikely(!__is_kernel_text(_RET_IP_)))			\
		text_seal_disown(_RET_IP_, addr, bytes, len);		\
} while (0)

/* The same for a function that sets @len bytes to one value. */
#define text_seal_check_filler(addr, byte, len) do {			\
	for (size_t __i = 0; !__is_kernel_text(_RET_IP_) && __i < (len); __i++)	\
		text_seal_disown(_RET_IP_, (addr) + __i, &(u8){ byte }, 1);	\
} while (0)
void text_seal_disown(unsigned long caller, const void *addr, const void *bytes, size_t len);

/* Calls text_seal_image_part() for up to four. By default that is _stext to _etext. */
void arch_text_seal_image(void);
void text_seal_image_part(void *start, void *end);

#else /* !CONFIG_TEXT_SEAL */

static inline void text_seal_init(void) { }
static inline struct text_seal *text_seal_open(const void *addr, size_t len) { return NULL; }
static inline void text_seal_close(struct text_seal *seal, const void *addr, size_t len) { }
static inline void text_seal_check_caller(const void *addr, const void *bytes, size_t len) { }
static inline void text_seal_check_filler(const void *addr, int byte, size_t len) { }

#endif /* CONFIG_TEXT_SEAL */
#endif /* _LINUX_TEXT_SEAL_H */

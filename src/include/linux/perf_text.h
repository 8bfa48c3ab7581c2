/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who gets a PERF_RECORD_KSYMBOL or PERF_RECORD_TEXT_POKE.
 *
 * What an event may see is decided when it is opened, from its opener's
 * credentials. Each record says what it needs, and goes to the events that have
 * all of that.
 */
#ifndef _LINUX_PERF_TEXT_H
#define _LINUX_PERF_TEXT_H

#include <linux/bits.h>
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/kallsyms.h>
#include <linux/printk.h>
#include <linux/security.h>

/* The opener may see kernel addresses. */
#define PERF_TEXT_ADDRESSES	BIT(0)
/* It may also read /proc/kcore, and so the code of any module or BPF program. */
#define PERF_TEXT_BYTES		BIT(1)
/* The event has attr.text_poke set, or has not. */
#define PERF_TEXT_POKES		BIT(2)
#define PERF_TEXT_NO_POKES	BIT(3)
/* It has CAP_PERFMON, and so may know what others have hooked. */
#define PERF_TEXT_HOOKS		BIT(4)

/* What the current task may see. */
static inline unsigned int perf_text_access(bool wants_pokes)
{
	unsigned int access = wants_pokes ? PERF_TEXT_POKES : PERF_TEXT_NO_POKES;

	if (has_capability_noaudit(current, CAP_PERFMON) ||
	    has_capability_noaudit(current, CAP_SYS_ADMIN))
		access |= PERF_TEXT_HOOKS;

	if (IS_ENABLED(CONFIG_KALLSYMS) ? !kallsyms_show_value(current_cred()) :
	    kptr_restrict > 1 || !has_capability_noaudit(current, CAP_SYSLOG))
		return access;

	access |= PERF_TEXT_ADDRESSES;
	if (wants_pokes && has_capability_noaudit(current, CAP_SYS_RAWIO) &&
	    !security_locked_down(LOCKDOWN_KCORE))
		access |= PERF_TEXT_BYTES;
	return access;
}

#ifdef CONFIG_PERF_EVENTS

/* @owner may be NULL. Every name needs PERF_TEXT_ADDRESSES. */
void perf_text_ksymbol(unsigned int needs, u16 ksym_type, u64 addr, u32 len, bool unregister,
		       const char *sym, const char *owner);
void perf_text_poke(unsigned int needs, const void *addr, const void *old_bytes, size_t old_len,
		    const void *new_bytes, size_t new_len);

#else /* !CONFIG_PERF_EVENTS */

static inline void perf_text_ksymbol(unsigned int needs, u16 ksym_type, u64 addr, u32 len,
				     bool unregister, const char *sym, const char *owner) { }
static inline void perf_text_poke(unsigned int needs, const void *addr, const void *old_bytes,
				  size_t old_len, const void *new_bytes, size_t new_len) { }

#endif /* CONFIG_PERF_EVENTS */
#endif /* _LINUX_PERF_TEXT_H */

// SPDX-License-Identifier: GPL-2.0
/* The kinds of entry in the journal. */
#include <linux/perf_text.h>
#include <linux/string.h>

#include "internal.h"

static struct kvec string(const char *s)
{
	return (struct kvec){ (void *)s, strlen(s) + 1 };
}

void text_journal_name(unsigned int needs, u16 ksym_type, u64 addr, u32 len, bool leaving,
		       const char *name, const char *owner)
{
	/* A module's symbol may be of any length. */
	struct kvec data[] = {
		{ (void *)name, strnlen(name, KSYM_NAME_LEN - 1) }, string(""), string(owner ?: ""),
	};
	struct text_journal_entry entry = {
		.kind = leaving ? TEXT_JOURNAL_DEPARTURE : TEXT_JOURNAL_ARRIVAL,
		.addr = addr, .len = len, .ksym_type = ksym_type,
	};

	text_readers_append(needs | PERF_TEXT_ADDRESSES, &entry, NULL, data, ARRAY_SIZE(data));
}

void text_journal_poke(unsigned int needs, const void *addr, const void *old_bytes, size_t old_len,
		       const void *new_bytes, size_t new_len)
{
	struct kvec data[] = { { (void *)old_bytes, old_len }, { (void *)new_bytes, new_len } };
	struct text_journal_entry entry = {
		.kind = TEXT_JOURNAL_POKE,
		.addr = (unsigned long)addr, .len = new_len, .old_len = old_len,
	};

	text_readers_append(needs, &entry, NULL, data, ARRAY_SIZE(data));
}

void text_journal_module(const void *addr, u32 len, const char *name, const char *build_id,
			 const char *path)
{
	struct kvec data[] = { string(name), string(build_id), string(path) };
	struct text_journal_entry entry = {
		.kind = TEXT_JOURNAL_MODULE, .addr = (unsigned long)addr, .len = len,
	};

	text_readers_append(PERF_TEXT_ADDRESSES, &entry, NULL, data, ARRAY_SIZE(data));
}

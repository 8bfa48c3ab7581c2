// SPDX-License-Identifier: GPL-2.0
#include <byteswap.h>
#include <stddef.h>
#include <string.h>
#include <perf/event.h>

#include "ktext/ktext.h"

#define SAMPLE_ID_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | \
			  PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

bool perf_event__check_lengths(const union perf_event *event, u64 sample_type, bool needs_swap)
{
	const struct perf_record_text_poke_event *poke = &event->text_poke;
	int room = event->header.size - 8 * __builtin_popcountll(sample_type & SAMPLE_ID_FIELDS);

	if (event->header.type == PERF_RECORD_KSYMBOL) {
		size_t name = offsetof(struct perf_record_ksymbol, name);

		return room > (int)name && memchr((const char *)event + name, '\0', room - name);
	}

	room -= offsetof(struct perf_record_text_poke_event, bytes);
	if (room < 0)
		return false;
	if (needs_swap)
		return bswap_16(poke->old_len) + bswap_16(poke->new_len) <= room;
	return poke->old_len + poke->new_len <= room;
}

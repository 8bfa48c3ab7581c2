/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_TEXT_POKE_RECORD_H
#define __PERF_TEXT_POKE_RECORD_H

struct record_opts;

int text_poke__check_access(void);
void text_poke__size_buffers(struct record_opts *opts);

#endif /* __PERF_TEXT_POKE_RECORD_H */

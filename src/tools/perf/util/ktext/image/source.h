/* SPDX-License-Identifier: GPL-2.0 */
/* Read kernel text at a moment: from the recording, or else from the next best thing. */
#ifndef __PERF_KTEXT_SOURCE_H
#define __PERF_KTEXT_SOURCE_H

#include "ktext/model/text.h"

struct text_source {
	struct kernel_text *text;
	const char *data_path;		/* NULL for a pipe */
	bool is_running;		/* @text is the kernel as it is now */

	/* private: */
	struct text_vmlinux *vmlinux;
	struct text_kcore *today;
	struct text_dwarf *dwarf;
	const char *vmlinux_error;
	bool tried_vmlinux, tried_today;
};

/* Load the first snapshot from kcore_dir, if that is still to do. Prints why it fails. */
int text_source__load_kcore_dir(struct text_source *source);
/* That of --vmlinux, or one that perf can find. If NULL, *@why says why --vmlinux is no good. */
struct text_vmlinux *text_source__vmlinux(struct text_source *source, const char **why);
/* As text_history__read(). */
int text_source__read(struct text_source *source, u64 time, u64 addr, size_t len, u8 *buf,
		      u8 *state);
void text_source__exit(struct text_source *source);

/* What to tell the user about bytes in @state, or NULL. */
const char *text_byte__caveat(enum text_byte state);
/* Of the running kernel. */
void text_source__read_boot_id(char *buf, size_t size);

#endif /* __PERF_KTEXT_SOURCE_H */

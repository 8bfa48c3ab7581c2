// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "debug.h"
#include "event.h"
#include "ktext/record.h"
#include "perf_api_probe.h"

int text_poke__check_access(void)
{
	if (!perf_can_record_cpu_wide()) {
		pr_err("--text-poke listens to the kernel on all CPUs, which needs CAP_PERFMON or\n"
		       "kernel.perf_event_paranoid <= 0 (it is %d).\n", perf_event_paranoid());
		return -EACCES;
	}
	if (!perf_can_record_text_poke_events()) {
		pr_err("--text-poke: this kernel has no PERF_RECORD_TEXT_POKE.\n");
		return -EOPNOTSUPP;
	}
	return 0;
}

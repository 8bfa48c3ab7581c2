/* SPDX-License-Identifier: GPL-2.0 */
/* Piece together the hooks of a kernel that does not list them. */
#ifndef __PERF_KTEXT_STOCK_HOOKS_H
#define __PERF_KTEXT_STOCK_HOOKS_H

#include "ktext/model/hooks.h"

/* Returns 0, -ENOMEM or -EACCES. Sets *@unread to a file system that is not mounted, or NULL. */
int text_hooks__read_stock(struct text_hooks *hooks, const char **unread);

#endif /* __PERF_KTEXT_STOCK_HOOKS_H */

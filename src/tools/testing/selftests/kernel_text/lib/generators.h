/* SPDX-License-Identifier: GPL-2.0 */
/* Ways to make the kernel generate code. Closing a descriptor undoes each. */
#ifndef KERNEL_TEXT_GENERATORS_H
#define KERNEL_TEXT_GENERATORS_H

#include "bpf.h"

int classic_socket_filter(void);
/* For good, in this thread. It looks at an argument, so that it cannot be cached. */
void add_seccomp_filter(int variant);
/* Runs an XDP program, which goes through the dispatcher. */
void use_dispatcher(void);
/* A TCP congestion control. Deleting element 0 of the map unregisters it. */
int struct_ops_map(void);
void drop_struct_ops_map(int map);

/* Attach a program that does nothing to a kernel function. These return -1 if refused. */
int try_bpf_trampoline(const char *function, enum bpf_attach_type type);
int try_kprobe_multi(const char *function, bool on_return);

/* Enable a kprobe event on the first instruction at or after @offset that takes one. */
void add_kprobe(const char *event, const char *function, int offset);

#endif

# SPDX-License-Identifier: GPL-2.0

obj-y				:= registry.o entries.o log.o files.o
obj-$(CONFIG_DYNAMIC_FTRACE)	+= ftrace.o shared_ops.o
obj-$(CONFIG_KPROBES)		+= kprobes.o
obj-$(CONFIG_TRACEPOINTS)	+= tracepoints.o
obj-$(CONFIG_EVENT_TRACING)	+= events.o
obj-$(CONFIG_BPF_SYSCALL)	+= bpf.o
obj-$(CONFIG_TEXT_COST)		+= cost/

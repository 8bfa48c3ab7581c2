# SPDX-License-Identifier: GPL-2.0

# The unwinders call this from within tracers.
CFLAGS_REMOVE_registry.o = $(CC_FLAGS_FTRACE)

obj-y := registry.o records.o symbols.o
obj-$(CONFIG_PROC_FS) += proc.o

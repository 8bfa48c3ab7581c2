# SPDX-License-Identifier: GPL-2.0

# The unwinders call this from within tracers.
CFLAGS_REMOVE_registry.o = $(CC_FLAGS_FTRACE)
CFLAGS_REMOVE_seal.o = $(CC_FLAGS_FTRACE)
KASAN_SANITIZE_seal.o := n

obj-y := registry.o records.o symbols.o
obj-$(CONFIG_PROC_FS) += proc.o
obj-$(CONFIG_TEXT_SEAL) += seal.o seal_proc.o

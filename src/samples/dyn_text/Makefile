# SPDX-License-Identifier: GPL-2.0-only
obj-$(CONFIG_SAMPLE_DYN_TEXT) += tiny_jit.o
obj-y += exec_memory.o

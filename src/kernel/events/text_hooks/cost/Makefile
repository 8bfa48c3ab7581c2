# SPDX-License-Identifier: GPL-2.0

# These run within tracers.
CFLAGS_REMOVE_meter.o = $(CC_FLAGS_FTRACE)
CFLAGS_REMOVE_wrappers.o = $(CC_FLAGS_FTRACE)

obj-y := session.o meter.o wrappers.o calibrate.o

# SPDX-License-Identifier: GPL-2.0

obj-y := cause.o entries.o file.o readers.o

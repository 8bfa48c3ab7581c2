# SPDX-License-Identifier: GPL-2.0
ifdef CONFIG_ARM64
CFLAGS_test_old_layout.o += -fpatchable-function-entry=2
endif

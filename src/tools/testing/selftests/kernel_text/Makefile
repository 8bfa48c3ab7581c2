# SPDX-License-Identifier: GPL-2.0
#
# Files are found by name:
#
#   *_test.c, *_test.sh   tests, which print TAP
#   *_arm64_test.c        tests for one architecture; likewise *_x86_64_test.c
#   other *.c             helper programs
#   lib/                  code that those share
#   modules/              kernel modules, one per .c file, built against KDIR

ARCH ?= $(shell uname -m)
TEST_ARCH := $(patsubst x86,x86_64,$(patsubst aarch64,arm64,$(ARCH)))

# The kernel under test is the one built here, or else the one that is running.
OBJTREE := $(or $(abs_objtree),$(abspath $(or $(O),$(KBUILD_OUTPUT),../../../..)))
INSTALLED := /lib/modules/$(shell uname -r)
KDIR ?= $(if $(wildcard $(OBJTREE)/Module.symvers),$(OBJTREE),$(INSTALLED)/build)
SAMPLE := $(firstword $(wildcard $(KDIR)/samples/dyn_text/*.ko \
	$(dir $(KDIR))kernel/samples/dyn_text/*.ko))

CFLAGS += -O2 -g -Wall -Wextra -Wno-unused-parameter -D_GNU_SOURCE= $(KHDR_INCLUDES)
CFLAGS += -idirafter ../../../../include/uapi
LDLIBS += -lpthread

FOREIGN := $(foreach arch,$(filter-out $(TEST_ARCH),arm64 x86_64),%_$(arch)_test)
PROGRAMS := $(filter-out $(FOREIGN),$(basename $(wildcard *.c)))

TEST_GEN_PROGS := $(filter %_test,$(PROGRAMS))
TEST_GEN_FILES := $(filter-out %_test,$(PROGRAMS)) $(notdir $(patsubst %.c,%.ko,\
	$(filter-out %.mod.c,$(wildcard modules/*.c))) $(SAMPLE))
TEST_PROGS := $(filter-out $(addsuffix .sh,$(FOREIGN)),$(wildcard *_test.sh))
TEST_FILES := lib.sh
LOCAL_HDRS := $(wildcard lib/*.h)
EXTRA_CLEAN = $(OUTPUT)/.objects $(OUTPUT)/.modules

include ../lib.mk

LIB_OBJECTS := $(patsubst lib/%.c,$(OUTPUT)/.objects/%.o,$(wildcard lib/*.c))

$(addprefix $(OUTPUT)/,$(PROGRAMS)): $(LIB_OBJECTS)

$(OUTPUT)/.objects/%.o: lib/%.c $(LOCAL_HDRS)
	@mkdir -p $(@D)
	$(COMPILE.c) $< -o $@

# kbuild writes beside the sources, so it gets a copy. It has its own idea of CC.
MAKEOVERRIDES := $(filter LLVM=% CROSS_COMPILE=%,$(MAKEOVERRIDES))
kbuild:
	@mkdir -p $(OUTPUT)/.modules
	cp -pu modules/* $(OUTPUT)/.modules
	$(MAKE) -C $(KDIR) M=$(abspath $(OUTPUT))/.modules modules

$(OUTPUT)/%.ko: kbuild
	@cp -pu $(OUTPUT)/.modules/$(@F) $@

ifneq ($(SAMPLE),)
$(OUTPUT)/$(notdir $(SAMPLE)): $(SAMPLE)
	cp $< $@
endif

# Makes OUTPUT complete in itself.
copies: all
	cp -pu $(TEST_PROGS) $(TEST_FILES) $(OUTPUT)

.PHONY: kbuild copies

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What dyn_text_register() takes and refuses, and lookups beside it.
# shellcheck source=tools/testing/selftests/kernel_text/lib.sh
. "$(dirname "$0")/lib.sh"

check_module test_dyn_text
finish

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Return hooks on calls that sleep or never return, and handlers that call what they probe.
# shellcheck source=tools/testing/selftests/kernel_text/lib.sh
. "$(dirname "$0")/lib.sh"

reset_tracing
check_module test_return_hooks
finish

// SPDX-License-Identifier: GPL-2.0
#define BURN_NAME burn_a
#include "perf_burn.h"

MODULE_LICENSE("GPL");

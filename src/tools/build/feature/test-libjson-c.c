// SPDX-License-Identifier: GPL-2.0
#include <json-c/json.h>

int main(void)
{
	return !json_object_new_double_s(0, "0");
}

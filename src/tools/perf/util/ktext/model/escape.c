// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>
#include <linux/types.h>

#include "ktext/ktext.h"

/* The length of the character at @s if it is valid UTF-8 and safe to show, else 0. */
static int printable_len(const u8 *s)
{
	static const u32 lowest[] = { 0, 0, 0xa0, 0x800, 0x10000 };
	int i, len = s[0] >= 0xf8 ? 0 : s[0] >= 0xf0 ? 4 : s[0] >= 0xe0 ? 3 : s[0] >= 0xc0 ? 2 : 0;
	u32 c = s[0] & 0x7f >> len;

	if (!len)
		return s[0] >= ' ' && s[0] < 0x7f;

	for (i = 1; i < len; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		c = c << 6 | (s[i] & 0x3f);
	}

	if (c < lowest[len] || c > 0x10ffff || (c >= 0xd800 && c <= 0xdfff))
		return 0;
	/* These break the line or turn its direction. */
	if ((c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069))
		return 0;
	return len;
}

char *__text_escape(const char *name, char *buf, size_t size, bool keep_controls)
{
	const u8 *s = (const u8 *)name;
	size_t n = 0;

	while (*s && n + sizeof("\\xNN") <= size) {
		int len = keep_controls && *s < 0x80 ? 1 : printable_len(s);

		memcpy(buf + n, s, len);
		n += len ?: sprintf(buf + n, "\\x%02x", *s);
		s += len ?: 1;
	}
	buf[n] = '\0';
	return buf;
}

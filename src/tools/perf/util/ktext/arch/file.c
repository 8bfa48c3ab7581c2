// SPDX-License-Identifier: GPL-2.0
#include "ktext/arch/file.h"
#include "ktext/arch/insn.h"

u64 text_howto__mask(const struct text_howto *howto)
{
	if (howto->position == TEXT_SPLIT)
		return A64_ADR_IMM;
	return ~0ULL >> (64 - howto->bits) << howto->position;
}

u64 text_howto__read(const struct text_howto *howto, const u8 *bytes)
{
	return howto->size == 8 ? text_le64(bytes) : text_le32(bytes);
}

void text_howto__apply(const struct text_howto *howto, u64 place, u8 *bytes, u64 target)
{
	u64 word = text_howto__read(howto, bytes), mask = text_howto__mask(howto);

	if (howto->base == TEXT_RELATIVE)
		target -= place;
	else if (howto->base == TEXT_PAGE_RELATIVE)
		target -= place & ~TEXT_PAGE_OFFSET_BITS;
	target >>= howto->shift;

	if (howto->position == TEXT_SPLIT)
		word = a64_with_adr_imm(word, target);
	else
		word = (word & ~mask) | (target << howto->position & mask);
	text_put_le(bytes, word, howto->size);
}

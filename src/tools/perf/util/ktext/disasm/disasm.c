// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "debug.h"
#include "ktext/disasm/disasm.h"

#ifdef HAVE_LIBOPCODES_SUPPORT
#define PACKAGE "perf"
#include <tools/dis-asm-compat.h>

/* Stands for the target until the text has been tidied. */
#define MARK "@"

struct output {
	char text[256];
	size_t len;
	u64 target;
};

static void __printf(2, 0) append(struct output *out, const char *fmt, va_list args)
{
	out->len += vscnprintf(out->text + out->len, sizeof(out->text) - out->len, fmt, args);
}

static int __printf(2, 3) print(void *out, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	append(out, fmt, args);
	va_end(args);
	return 0;
}

static int __printf(3, 4) print_styled(void *out, enum disassembler_style style __maybe_unused,
				       const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	append(out, fmt, args);
	va_end(args);
	return 0;
}

static void print_address(bfd_vma addr, struct disassemble_info *info)
{
	((struct output *)info->stream)->target = addr;
	print(info->stream, MARK);
}

/* Pad the mnemonic, and leave single spaces elsewhere. */
static void tidy(const char *from, char *to, size_t size)
{
	size_t len = strcspn(from, " \t");
	size_t n = scnprintf(to, size, "%-6.*s", (int)len, from);

	for (from = skip_spaces(from + len); *from; from = skip_spaces(from + len)) {
		len = strcspn(from, " \t");
		/* arm64's comments only repeat the operands. */
		if (strstarts(from, "//") || *from == ';')
			break;
		n += scnprintf(to + n, size - n, " %.*s", (int)len, from);
	}
	strim(to);
}

int text_disasm__insn(const struct text_arch *arch, const char *style, u64 addr, const u8 *bytes,
		      size_t len, struct text_disasm_result *result)
{
	const bfd_arch_info_type *bfd_arch = arch->machine ? bfd_scan_arch(arch->bfd_name) : NULL;
	struct disassemble_info info;
	struct output out = {};
	u8 padded[32];

	if (!bfd_arch) {
		pr_err("Cannot disassemble the recorded kernel: %s\n",
		       arch->machine ? "this libopcodes does not know its architecture" :
				       "it is neither arm64 nor x86_64");
		return -EOPNOTSUPP;
	}

	/* With x86 NOPs after it, an instruction that is cut off shows as too long. */
	memset(padded, 0x90, sizeof(padded));
	memcpy(padded, bytes, min(len, sizeof(padded)));

	init_disassemble_info_compat(&info, &out, print, print_styled);
	info.arch = bfd_arch->arch;
	info.mach = bfd_arch->mach;
	info.endian = BFD_ENDIAN_LITTLE;
	info.buffer = padded;
	info.buffer_vma = addr;
	info.buffer_length = sizeof(padded);
	info.disassembler_options = style;
	info.print_address_func = print_address;
	disassemble_init_for_target(&info);

	result->len = max(disassembler(info.arch, false, info.mach, NULL)(addr, &info), 1);
	result->target = out.target;
	tidy(out.text, result->text, sizeof(result->text));
	*strchrnul(result->text, *MARK) = '\0';
	return 0;
}
#else
int text_disasm__insn(const struct text_arch *arch __maybe_unused, const char *style __maybe_unused,
		      u64 addr __maybe_unused, const u8 *bytes __maybe_unused,
		      size_t len __maybe_unused, struct text_disasm_result *result __maybe_unused)
{
	pr_err("Cannot disassemble the recorded kernel: this perf was built without libopcodes\n");
	return -EOPNOTSUPP;
}
#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The symbols by which perf knows an x86_64 kernel that has entry trampolines. */
	.macro function name, size
	.globl \name
	.type \name, @function
\name:	.fill \size, 1, 0x90
	.size \name, \size
	.endm

	.text
	.globl _text, _stext, _entry_trampoline, _etext
_text:
_stext:
	function startup_64, 4096
_entry_trampoline:
	function entry_SYSCALL_64_trampoline, 64
	.balign 4096
	function irq_entries_start, 64
_etext:

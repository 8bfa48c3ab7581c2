// SPDX-License-Identifier: GPL-2.0
/* A live patch's late relocations are recorded. */
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#include "lib/dyn_text.h"

#define SHF_RELA_LIVEPATCH	0x00100000
#define SHN_LIVEPATCH		0xff20
#define ENABLED			"/sys/kernel/livepatch/test_late_reloc/enabled"

static Elf64_Shdr *find_section(char *file, const char *name)
{
	Elf64_Ehdr *header = (void *)file;
	Elf64_Shdr *sections = (void *)(file + header->e_shoff);
	const char *names = file + sections[header->e_shstrndx].sh_offset;

	for (int i = 0; i < header->e_shnum; i++) {
		if (!strcmp(names + sections[i].sh_name, name))
			return &sections[i];
	}
	errno = ENOENT;
	fail_errno(name);
}

/* Do what kpatch-build would; see Documentation/livepatch/module-elf-format.rst. */
static void load_patch(void)
{
	size_t size;
	char *file = read_file(module_path("test_late_reloc"), &size);
	Elf64_Shdr *relocations = find_section(file, ".rela.text.late");
	Elf64_Sym *symbols = (void *)(file + find_section(file, ".symtab")->sh_offset);
	Elf64_Rela *jump = (void *)(file + relocations->sh_offset);

	relocations->sh_name = find_section(file, ".klp.rela.test_target..text.late")->sh_name;
	relocations->sh_flags |= SHF_RELA_LIVEPATCH | SHF_ALLOC;
	symbols[ELF64_R_SYM(jump->r_info)].st_shndx = SHN_LIVEPATCH;
	if (syscall(SYS_init_module, file, size, ""))
		fail_errno("test_late_reloc");
}

static void load_target(void)
{
	load_module("test_target", "");
}

static bool jump_was_poked(const struct records *records)
{
	struct kallsyms all;
	uint64_t jump;

	kallsyms_read(&all);
	jump = kallsyms_find(&all, "late_jump");
	for_each_record(r, records) {
		if (r->addr == jump + 1 && r->old_len == 4 && r->new_len == 4)
			return true;
	}
	return false;
}

static bool patch_takes_effect(void)
{
	for (int tries = 0; tries < 100; tries++, usleep(100000)) {
		if (!strcmp(read_file("/sys/module/test_target/parameters/call", NULL), "29\n"))
			return true;
	}
	return false;
}

int main(void)
{
	struct records records;

	start_tests(2);
	ksft_test_result(replays_all_text(load_patch, &records), "a live patch replays\n");
	ksft_test_result(replays_all_text(load_target, &records) && jump_was_poked(&records) &&
			 patch_takes_effect(), "so does its relocation when the target loads\n");

	while (!try_append(ENABLED, "0") || errno != ENOENT)
		usleep(100000);
	while (syscall(SYS_delete_module, "test_late_reloc", O_NONBLOCK) && errno == EAGAIN)
		usleep(100000);
	unload_module("test_target");
	return ksft_get_fail_cnt() ? KSFT_FAIL : KSFT_PASS;
}

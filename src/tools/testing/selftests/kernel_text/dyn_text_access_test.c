// SPDX-License-Identifier: GPL-2.0
/*
 * Who is told addresses and bytes. With the argument "lockdown" this first locks
 * the kernel down, which lasts until it reboots.
 */
#include <string.h>
#include <sys/wait.h>

#include "lib/dyn_text.h"
#include "lib/generators.h"

#define PARANOID	"/proc/sys/kernel/perf_event_paranoid"
#define KPTR_RESTRICT	"/proc/sys/kernel/kptr_restrict"
#define UNPRIV_BPF	"/proc/sys/kernel/unprivileged_bpf_disabled"
#define JIT_HARDEN	"/proc/sys/net/core/bpf_jit_harden"
#define JIT_KALLSYMS	"/proc/sys/net/core/bpf_jit_kallsyms"
#define SCHEDSTATS	"/proc/sys/kernel/sched_schedstats"
#define NOBODY		65534

/* What a task got. */
#define OLD_NAME	0x01
#define NEW_NAME	0x02
#define BYTES		0x04
#define LISTING		0x08
#define SAYS_ADDRESSES	0x10
#define SAYS_BYTES	0x20
#define SAYS_BPF	0x40
#define EVERYTHING	(OLD_NAME | NEW_NAME | BYTES | LISTING)
#define NAMES_ONLY	(OLD_NAME | NEW_NAME | LISTING | SAYS_BYTES)

static int from_records(struct listener *listener)
{
	struct records records;
	int got = 0;

	if (!listener)
		return 0;

	listener_stop(listener, &records);
	for_each_record(r, &records) {
		if (r->type == PERF_RECORD_TEXT_POKE)
			got |= BYTES;
		else
			got |= r->ksym_type == PERF_RECORD_KSYMBOL_TYPE_BPF ? OLD_NAME : NEW_NAME;
	}
	return got;
}

/* Listen with and without pokes, as far as is allowed, and generate some code. */
static int observe(void)
{
	const struct bpf_insn insns[] = { INSN_MOV(BPF_REG_0, 0), INSN_EXIT };
	struct perf_event_attr attr = { .ksymbol = 1, .exclude_kernel = 1 };
	struct listener *names = listener_start_self(attr), *pokes;
	struct listing listing;
	union bpf_attr prog;
	int got;

	attr.text_poke = 1;
	pokes = listener_start_self(attr);

	memset(&prog, 0, sizeof(prog));
	prog.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	if (try_load_bpf(prog, "watched", insns, ARRAY_SIZE(insns)) < 0)
		fail_errno("loading BPF");
	add_seccomp_filter(0);

	got = from_records(names);
	/* A listener without text_poke must get nothing that is new to it. */
	if (got & ~OLD_NAME)
		return 0xff;
	got |= from_records(pokes);

	listing_read(&listing);
	return got | (listing_find(&listing, "bpf_") ? LISTING : 0) |
	       (strstr(listing.withheld, "addresses") ? SAYS_ADDRESSES : 0) |
	       (strstr(listing.withheld, "bytes") ? SAYS_BYTES : 0) |
	       (strstr(listing.withheld, "bpf") ? SAYS_BPF : 0);
}

static bool gets(uid_t uid, int paranoid, int kptr_restrict, int expected)
{
	int status;

	write_file(PARANOID, "%d", paranoid);
	write_file(KPTR_RESTRICT, "%d", kptr_restrict);
	if (!fork())
		_exit(setuid(uid) ? 0xfe : observe());
	wait(&status);

	if (status != W_EXITCODE(expected, 0))
		ksft_print_msg("uid %d, paranoid %d, kptr_restrict %d: got %#x, not %#x\n", uid,
			       paranoid, kptr_restrict, WEXITSTATUS(status), expected);
	return status == W_EXITCODE(expected, 0);
}

static bool follows_kallsyms(uid_t uid, int allowed)
{
	bool ok = true;

	for (int paranoid = -1; paranoid <= 2; paranoid++) {
		for (int kptr = 0; kptr <= 2; kptr++) {
			bool sees = uid ? kptr == 0 && paranoid <= 1 : kptr <= 1;

			ok &= gets(uid, paranoid, kptr, sees ? allowed : SAYS_ADDRESSES);
		}
	}
	return ok;
}

/* The listener is opened as an ordinary user, and its own task then patches the kernel. */
static bool hears_key_flip(int paranoid)
{
	struct perf_event_attr attr = { .text_poke = 1, .exclude_kernel = 1 };
	struct listener *listener;

	write_file(PARANOID, "%d", paranoid);
	if (seteuid(NOBODY))
		fail_errno("seteuid");
	listener = listener_start_self(attr);
	if (seteuid(0))
		fail_errno("seteuid");

	write_file(SCHEDSTATS, "1");
	write_file(SCHEDSTATS, "0");
	return from_records(listener) & BYTES;
}

static bool hides_bpf(const char *sysctl, const char *hiding)
{
	char *old = read_file(sysctl, NULL);
	int prog = bpf_filter("hidden", 0);
	struct kallsyms all;
	bool ok;

	write_file(sysctl, "%s", hiding);
	ok = gets(0, 2, 0, OLD_NAME | SAYS_BPF);
	kallsyms_read(&all);
	for_each_kallsym(sym, &all)
		ok &= !!strcmp(sym->owner, "bpf");
	write_file(sysctl, "%s", old);
	close(prog);
	return ok;
}

int main(int argc, char **argv)
{
	static const char * const sysctls[] = { PARANOID, KPTR_RESTRICT, UNPRIV_BPF };
	bool lockdown = argc > 1 && !strcmp(argv[1], "lockdown");
	char *saved[ARRAY_SIZE(sysctls)];

	start_tests(lockdown ? 2 : 5);
	for (size_t i = 0; i < ARRAY_SIZE(sysctls); i++)
		saved[i] = read_file(sysctls[i], NULL);
	write_file(UNPRIV_BPF, "0");
	if (lockdown)
		write_file("/sys/kernel/security/lockdown", "confidentiality");

	ksft_test_result(follows_kallsyms(NOBODY, NAMES_ONLY),
			 "a user gets addresses only where kallsyms gives them, and no bytes\n");
	ksft_test_result(follows_kallsyms(0, lockdown ? NAMES_ONLY : EVERYTHING),
			 "root gets bytes too, unless the kernel is locked down\n");
	if (!lockdown) {
		ksft_test_result(hears_key_flip(1) && !hears_key_flip(2),
				 "only a user who may profile the kernel hears of its patches\n");
		ksft_test_result(hides_bpf(JIT_HARDEN, "2"), "bpf_jit_harden hides BPF\n");
		ksft_test_result(hides_bpf(JIT_KALLSYMS, "0"), "bpf_jit_kallsyms=0 hides BPF\n");
	}

	for (size_t i = 0; i < ARRAY_SIZE(sysctls); i++)
		write_file(sysctls[i], "%s", saved[i]);
	return ksft_get_fail_cnt() ? KSFT_FAIL : KSFT_PASS;
}

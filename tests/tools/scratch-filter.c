// SPDX-License-Identifier: GPL-2.0
/* usage: scratch-filter STORE LOAD. Attaches a classic filter that uses those two cells. */
#include <err.h>
#include <linux/filter.h>
#include <stdlib.h>
#include <sys/socket.h>

int main(int argc, char **argv)
{
	struct sock_filter insns[] = {
		BPF_STMT(BPF_ST, 0), BPF_STMT(BPF_LD | BPF_MEM, 0), BPF_STMT(BPF_RET | BPF_A, 0),
	};
	struct sock_fprog prog = { 3, insns };

	if (argc != 3)
		errx(2, "usage: scratch-filter STORE LOAD");
	insns[0].k = atoi(argv[1]);
	insns[1].k = atoi(argv[2]);
	if (setsockopt(socket(AF_INET, SOCK_DGRAM, 0), SOL_SOCKET, SO_ATTACH_FILTER, &prog,
		       sizeof(prog)))
		err(1, "filter");
	return 0;
}

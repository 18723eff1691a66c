/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An application whose disk can be blocked, for test_incidents.py. While the directory "blocked"
 * exists, the plugin's writes wait, and each leaves a file there that is named after its call.
 */

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <rte_eal.h>
#include <rte_pmd_nicdiag.h>

static void
wait_for_disk(const char *mark)
{
	mknod(mark, S_IFREG | 0600, 0);
	while (access("blocked", F_OK) == 0)
		usleep(10 * 1000);
}

ssize_t
pwrite(int fd, const void *buf, size_t nbytes, off_t offset)
{
	wait_for_disk("blocked/pwrite");
	return syscall(SYS_pwrite64, fd, buf, nbytes, offset);
}

ssize_t
writev(int fd, const struct iovec *iovec, int count)
{
	wait_for_disk("blocked/writev");
	return syscall(SYS_writev, fd, iovec, count);
}

int
main(int argc, char **argv)
{
	if (rte_eal_init(argc, argv) < 0 || rte_pmd_nicdiag_close(rte_pmd_nicdiag_open(NULL)) < 0)
		return EXIT_FAILURE;
	puts("ready");
	getchar();
	return rte_eal_cleanup();
}

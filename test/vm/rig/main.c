/* SPDX-License-Identifier: BSD-3-Clause */

/* model-pci PROXY QTEST HOST GUEST: serves those four descriptors until QEMU or the host leaves. */

#include <err.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>

#include "rig.h"

enum {
	PROXY,
	QTEST,
	HOST,
	GUEST,
	SOCKETS,
};

static bool
serve(struct rig *rig, struct pollfd *sockets, struct rig_control *host, struct rig_control *guest)
{
	uint64_t pause = model_poll(rig->model);
	struct timespec timeout = {.tv_sec = pause / NS_PER_SEC, .tv_nsec = pause % NS_PER_SEC};

	if (ppoll(sockets, SOCKETS, pause == UINT64_MAX ? NULL : &timeout, NULL) < 0)
		return errno == EINTR;
	/* Serving the proxy may read from qtest, so that comes first. */
	return (sockets[QTEST].revents == 0 || rig_serve_qtest(&rig->qemu)) &&
	       (sockets[PROXY].revents == 0 || rig_serve_proxy(rig)) &&
	       (sockets[HOST].revents == 0 || rig_serve_control(rig, host)) &&
	       (sockets[GUEST].revents == 0 || rig_serve_control(rig, guest));
}

int
main(int argc, char **argv)
{
	static struct rig_control host = {.on_host = true}, guest;
	static struct rig rig;
	struct pollfd sockets[SOCKETS];

	for (int i = 0; i < SOCKETS; i++) {
		uint64_t fd;

		if (argc != 1 + SOCKETS || util_parse_number(argv[1 + i], INT_MAX, &fd) != 0)
			errx(2, "give four descriptors: PROXY QTEST HOST GUEST");
		sockets[i] = (struct pollfd){.fd = (int)fd, .events = POLLIN};
	}
	signal(SIGPIPE, SIG_IGN);
	rig.qemu.proxy = sockets[PROXY].fd;
	rig.qemu.qtest = sockets[QTEST].fd;
	host.fd = sockets[HOST].fd;
	guest.fd = sockets[GUEST].fd;
	rig_function_reset(&rig.function);
	rig_renew_model(&rig);
	while (serve(&rig, sockets, &host, &guest))
		;
	model_destroy(rig.model);
	return 0;
}

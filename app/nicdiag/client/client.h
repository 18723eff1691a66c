/* SPDX-License-Identifier: BSD-3-Clause */

/* One connection to DPDK's telemetry socket. What it answers is untrusted. */

#ifndef CLIENT_H
#define CLIENT_H

#include <sys/un.h>

#include "cli.h"

struct client {
	bool connected;
	bool greeted;
	int fd;
	int timeout_ms;
	unsigned int unread; /* messages on their way that nobody wants any more */
	char path[sizeof(((struct sockaddr_un *)NULL)->sun_path)];
};

int client_connect(struct client *client, const char *path, int timeout_ms,
		   struct util_error *error);
void client_close(struct client *client);

/*
 * Sends a command and gives its value, with split texts joined and every text made printable.
 * -ETIMEDOUT leaves the connection usable, and so do -ENOSYS (the application has no such command)
 * and -EREMOTEIO (it answered with an error). Any other failure closes it.
 */
int client_ask(struct client *client, const char *request, json_t **value,
	       struct util_error *error);

#endif /* CLIENT_H */

/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef METRICS_H
#define METRICS_H

#include "client/survey.h"

#define METRICS_DEFAULT_ADDRESS "127.0.0.1:9847"

/* Gives a full survey, with "up". @previous is the last one, or NULL. */
json_t *metrics_collect(const struct selection *selection, const json_t *previous);
/* In Prometheus's text format. @file_prefix, unless it is NULL, labels every series. */
void metrics_write(FILE *out, const json_t *scrape, const char *file_prefix);

struct metrics_server;

/* Serves from a thread of its own, and prints where. On failure it says why, and returns NULL. */
struct metrics_server *metrics_server_start(const struct selection *selection, const char *address);
void metrics_server_stop(struct metrics_server *server);

#endif /* METRICS_H */

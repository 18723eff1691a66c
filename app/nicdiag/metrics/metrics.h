/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef METRICS_H
#define METRICS_H

#include "client/application.h"

/* Gives {"up", "devices"}, and "error" if up is 0. Returns 0 or why it is not up. */
int metrics_collect(struct application *application, json_t **scrape);
/* In Prometheus's text format. @file_prefix, unless it is NULL, labels every series. */
void metrics_write(FILE *out, const json_t *scrape, const char *file_prefix);

/* Serves until a signal ends it. Returns an exit status. */
int metrics_serve(struct application *application, const char *address);

#endif /* METRICS_H */

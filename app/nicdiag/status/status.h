/* SPDX-License-Identifier: BSD-3-Clause */

/* How each port of the host stands now. A port is a full state, as client/survey.h has it. */

#ifndef STATUS_H
#define STATUS_H

#include "client/survey.h"

/* What the site expects of the host. A member that is 0 asks for nothing. */
struct status_expectations {
	uint64_t ports;
	uint64_t speed_mbps;
	uint64_t pcie_width;
};

/*
 * Gives {"devices", "silent"}, and "error" if there is no device. Each port appears once, whoever
 * watches it, with "watchers", an array of phrases. A port that nobody watches is sampled, which
 * takes about two seconds. @scenario may be NULL, and is for a selection whose device is "model".
 */
json_t *status_collect(const struct selection *selection, const char *scenario);

/* Samples the selected ports that are not in the array @states yet, and appends them. */
void status_sample(const struct selection *selection, const char *scenario, json_t *states,
		   struct util_error *why_none);

/* Adds the diagnoses that follow from a port's totals since boot, as a sample has no other past. */
void status_judge_totals(json_t *port);
/* Adds the diagnoses of ports that fall short. Returns how many ports meet the expectations. */
size_t status_judge_expectations(json_t *ports, const struct status_expectations *expected);
/* Adds @diagnosis to a port in order of level, unless it has one as grave of the same cause. */
void status_add_diagnosis(json_t *port, json_t *diagnosis);

void status_print_port(const json_t *port);

#endif /* STATUS_H */

/* SPDX-License-Identifier: BSD-3-Clause */

/* A busy 100 Gb/s port, simulated a second at a time, and the faults that it can have. */

#ifndef PORT_H
#define PORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <syslog.h>

#include <cmocka.h>

#include "diagnosis.h"

#define PORT_MAX_READINGS 96
#define PORT_MAX_FAULTS 4

struct port;

struct fault {
	const char *name;
	enum diagnosis_cause cause;
	/* Changes one healthy second. @age is 0 in the first. */
	void (*apply)(struct port *port, unsigned int age);
	enum diagnosis_cause consequences[3]; /* what else is then true */
	bool needs_link;
};

struct port {
	struct diagnosis_engine *engine;
	unsigned int second;
	unsigned int seed;
	bool was_up;
	struct fault_health health;
	struct reading {
		const char *name;
		struct observation observation;
		double now; /* a gauge's value, or this second's rise */
	} readings[PORT_MAX_READINGS];
	struct injection {
		const struct fault *fault;
		unsigned int from;
		unsigned int until;
	} faults[PORT_MAX_FAULTS];
	unsigned int began, worsened, ended;
	struct diagnosis last_ended;
};

extern const struct fault faults[]; /* up to a NULL name */

/* It has run healthy for ten seconds. Only one is open at a time. */
struct port *port_open(unsigned int seed, const struct diagnosis_thresholds *thresholds);
void port_close(struct port *port);
unsigned int port_random(struct port *port, unsigned int below);
void port_set(struct port *port, const char *name, double value);
double port_get(struct port *port, const char *name);
void port_error(struct port *port, enum fault_cause cause, enum fault_queue queue);
void port_inject(struct port *port, const struct fault *fault, unsigned int after,
		 unsigned int seconds);
const struct fault *fault_named(const char *name);
void port_run(struct port *port, unsigned int seconds);

/* The causes in rank order, with spaces between them. */
const char *active_causes(const struct diagnosis_engine *engine);
const char *past_causes(const struct diagnosis_engine *engine);
struct diagnosis first_diagnosis(const struct diagnosis_engine *engine);
const char *text_of(const struct diagnosis_engine *engine, enum diagnosis_text which);

#define assert_holds(text, part) \
	do { \
		if (strstr(text, part) == NULL) \
			fail_msg("'%s' lacks '%s'", text, part); \
	} while (0)

#endif /* PORT_H */

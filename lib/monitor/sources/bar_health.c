/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Health from the device's init segment, where no kernel driver has it. Reading it takes no
 * command, so the event thread goes on doing so while the firmware hangs.
 */

#include <string.h>

#include "source.h"

#define MAX_PERIOD_NS NS_PER_SEC
/* How fast the counter moves is not known, so like Linux we give it seconds. */
#define STALL_NS (3 * NS_PER_SEC)

struct bar_health {
	struct source source;
	uint32_t counter;
	uint64_t moved_ns;
	uint64_t due;
};

static bool
read_health(struct source *source, uint64_t now)
{
	struct bar_health *state = (struct bar_health *)source;
	struct fault_health health = {
		.present = FAULT_HEALTH_HAS_BUFFER | FAULT_HEALTH_HAS_INTERFACE |
			   FAULT_HEALTH_HAS_STALL,
	};
	struct devx_health segment;

	if (now < state->due || devx_health(source->device->devx, &segment) < 0)
		return false;
	state->due = now + MIN(source_interval_ns(source), MAX_PERIOD_NS);
	if (segment.counter != state->counter || state->moved_ns == 0)
		state->moved_ns = now;
	state->counter = segment.counter;
	health.stalled = now - state->moved_ns >= STALL_NS;
	health.interface_state = segment.interface;
	memcpy(health.buffer, segment.buffer, sizeof(health.buffer));
	health_observe(source->monitor, &health, NULL);
	return false;
}

static int
open_health(struct source *source, struct util_error *error UTIL_UNUSED)
{
	struct bar_health *state = (struct bar_health *)source;

	if (source->device->kernel_drives)
		return SOURCE_UNUSED;
	health_declare(source->monitor, true);
	state->moved_ns = 0;
	state->due = 0;
	read_health(source, now_ns());
	return 0;
}

const struct source_ops bar_health_source = {
	.name = "health",
	.size = sizeof(struct bar_health),
	.open = open_health,
	.event = read_health,
};

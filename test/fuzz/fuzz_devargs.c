/* SPDX-License-Identifier: BSD-3-Clause */

/* Device arguments are either refused, in printable words, or give values within their limits. */

#include "monitor.h"
#include "printable.h"

static void
check_limits(const struct monitor_config *config)
{
	if (!powerof2(config->trace_size) || config->trace_size < 4096 ||
	    config->interval_ms < 10 || config->trace > MONITOR_TRACE_OFF ||
	    config->port > MONITOR_PORT_DATA || config->rdma_port > UINT8_MAX ||
	    strlen(config->dev) >= sizeof(config->dev))
		abort();
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size), *rest = text, *value;
	struct monitor_config config;
	struct util_error error;

	monitor_config_init(&config);
	while ((value = strsep(&rest, ",")) != NULL) {
		const char *key = strsep(&value, "=");

		if (monitor_config_set(&config, key, value, &error) < 0)
			require_printable(error.text);
	}
	if (monitor_config_check(&config, &error) < 0)
		require_printable(error.text);
	check_limits(&config);
	free(text);
	return 0;
}

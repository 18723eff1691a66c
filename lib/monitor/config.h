/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef MONITOR_CONFIG_H
#define MONITOR_CONFIG_H

#include "monitor.h"

/* Whether the user gave the argument @key. */
bool config_given(const struct monitor_config *config, const char *key);
bool config_names_model(const struct monitor_config *config);

#endif /* MONITOR_CONFIG_H */

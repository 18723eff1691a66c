/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef NICDIAG_LOG_H
#define NICDIAG_LOG_H

#include <stdbool.h>

#include <rte_log.h>

extern int nicdiag_logtype;

/* As rte_log(), but it drops the line and returns false if nobody is reading the log. */
bool nicdiag_log(uint32_t level, const char *format, ...) __rte_format_printf(2, 3);

#define NICDIAG_LOG(level, format, ...) \
	nicdiag_log(RTE_LOG_##level, "nicdiag: " format "\n", ##__VA_ARGS__)

#endif /* NICDIAG_LOG_H */

/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef NICDIAG_LOG_H
#define NICDIAG_LOG_H

#include <rte_log.h>

extern int nicdiag_logtype;

#define NICDIAG_LOG(level, format, ...) \
	rte_log(RTE_LOG_##level, nicdiag_logtype, "nicdiag: " format "\n", ##__VA_ARGS__)

#endif /* NICDIAG_LOG_H */

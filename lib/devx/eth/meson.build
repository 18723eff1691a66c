# SPDX-License-Identifier: BSD-3-Clause

sources += files('port.c', 'queue.c', 'rule.c', 'steering.c')

# SPDX-License-Identifier: BSD-3-Clause

driver_sources += files('control.c', 'device.c', 'memory.c', 'queue.c', 'recovery.c', 'rx.c',
        'stats.c', 'steering.c', 'tx.c')

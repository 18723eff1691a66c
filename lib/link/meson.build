# SPDX-License-Identifier: BSD-3-Clause

sources = files(
        'ethtool.c',
        'ethtool_counters.c',
        'module.c',
        'optics.c',
        'reader.c',
        'readings.c',
        'register_counters.c',
        'registers.c',
        'slot.c',
        'sysfs.c',
)
deps = [lib['diagnosis'], lib['devx'], lib['host'], cc.find_library('m')]

# SPDX-License-Identifier: BSD-3-Clause

# The plugin's objects are linked in, so that the checks can fail its allocations.
wrapped = []
foreach function : ['aligned_alloc', 'calloc', 'free', 'malloc', 'mmap64', 'munmap',
        'pthread_create', 'realloc', 'reallocarray', 'rte_zmalloc']
    wrapped += '-Wl,--wrap=' + function
endforeach
executable('checks', 'control.c', 'errors.c', 'failures.c', 'frames.c', 'main.c', 'memory.c',
        'rig.c', 'traffic.c', '../../unit/monitor/allocations.c',
        objects: plugin.extract_all_objects(recursive: false), link_args: wrapped,
        include_directories: '../../../drivers/net/nicdiag',
        dependencies: [dpdk_sdk, cmocka, lib['monitor'], lib['model']])

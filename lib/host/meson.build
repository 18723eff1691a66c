# SPDX-License-Identifier: BSD-3-Clause

sources = files(
        'counters.c',
        'device.c',
        'devlink.c',
        'devlink_parse.c',
        'netlink.c',
        'pfc.c',
        'privileges.c',
        'rdma.c',
        'sysfs.c',
        'trace.c',
        'trace_instance.c',
        'vpd.c',
        'watch.c',
)
deps = [lib['util'], lib['prm'], lib['fault'], dependency('threads'), dependency('libmnl')]
# Their headers do not pass our warnings.
deps += dependency('libtracefs', version: '>= 1.6', include_type: 'system')
deps += dependency('libtraceevent', version: '>= 1.7', include_type: 'system')

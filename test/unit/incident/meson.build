# SPDX-License-Identifier: BSD-3-Clause

programs = ['recorder']
common = files('../journal/support.c')
deps = [lib['incident']]

if dpdk.found()
    foreach application: ['end_after_error', 'on_blocked_disk']
        executable(application, application + '.c',
                dependencies: [plugin_dep, dpdk_sdk, dependency('libibverbs')])
    endforeach
endif

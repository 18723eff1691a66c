# SPDX-License-Identifier: BSD-3-Clause

if not dpdk.found()
    subdir_done()
endif

executable('api', 'programs/api.c', 'programs/hotplug.c',
        dependencies: [plugin_dep, dpdk_sdk, cmocka, lib['prm'], dependency('libibverbs')])
subdir('port')

# SPDX-License-Identifier: BSD-3-Clause

if not dpdk.found()
    subdir_done()
endif

executable('api', 'programs/api.c', 'programs/harm.c', 'programs/hotplug.c',
        dependencies: [plugin_dep, dpdk_sdk, cmocka, lib['prm'], dependency('libibverbs')])
executable('released', 'programs/released.c', dependencies: plugin_dep)
subdir('port')

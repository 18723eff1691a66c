# SPDX-License-Identifier: BSD-3-Clause

if not dpdk.found()
    subdir_done()
endif

executable('api', 'programs/api.c', 'programs/hotplug.c',
        dependencies: [plugin_dep, dpdk_sdk, cmocka, lib['prm'], dependency('libibverbs')])
if fs.exists('data/meson.build')
    subdir('data')
endif

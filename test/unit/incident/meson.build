# SPDX-License-Identifier: BSD-3-Clause

programs = ['recorder']
common = files('../journal/support.c')
deps = [lib['incident']]

if dpdk.found()
    executable('abort_after_error', 'abort_after_error.c',
            dependencies: [plugin_dep, dpdk_sdk, dependency('libibverbs')])
endif

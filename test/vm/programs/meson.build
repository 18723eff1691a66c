# SPDX-License-Identifier: BSD-3-Clause

if dpdk.found()
    executable('own_objects', 'own_objects.c', dependencies: [plugin_dep, lib['devx']])
endif

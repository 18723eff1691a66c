# SPDX-License-Identifier: BSD-3-Clause

executable('model-pci', 'rig/control.c', 'rig/function.c', 'rig/main.c', 'rig/qemu.c',
        dependencies: lib['model'])
executable('guest-agent', 'rig/agent.c', override_options: ['b_sanitize=none'])

if dpdk.found()
    executable('own_objects', 'own_objects.c', dependencies: [plugin_dep, lib['devx']])
endif

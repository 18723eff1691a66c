# SPDX-License-Identifier: BSD-3-Clause

executable('model-pci', 'rig/control.c', 'rig/function.c', 'rig/main.c', 'rig/qemu.c',
        dependencies: lib['model'])
executable('guest-agent', 'rig/agent.c', override_options: ['b_sanitize=none'])

foreach folder : ['devx', 'programs']
    if fs.exists(folder / 'meson.build')
        subdir(folder)
    endif
endforeach

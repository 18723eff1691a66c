# SPDX-License-Identifier: BSD-3-Clause

foreach part : ['unit', 'fuzz', 'bench', 'system', 'vm']
    if fs.exists(part / 'meson.build')
        subdir(part)
    endif
endforeach

# SPDX-License-Identifier: BSD-3-Clause

foreach part : ['decode', 'explain', 'eth', 'service']
    if fs.exists(part / 'meson.build')
        subdir(part)
    endif
endforeach

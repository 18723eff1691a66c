# SPDX-License-Identifier: BSD-3-Clause

foreach part : ['unit', 'fuzz', 'bench', 'system', 'vm']
    subdir(part)
endforeach

# SPDX-License-Identifier: BSD-3-Clause

# A library may use only those listed before it. None knows of DPDK.
libraries = [
        'util',
        'prm',
        'fwtrace',
        'capture',
        'fault',
        'record',
        'journal',
        'model',
        'devx',
        'host',
        'monitor',
]

lib = {}
foreach name : libraries
    sources = []
    deps = []
    if fs.exists(name / 'meson.build')
        subdir(name)
    endif
    includes = fs.is_dir(name) ? include_directories(name) : []
    archive = []
    if sources.length() > 0
        archive = static_library('nicdiag_' + name, sources, dependencies: deps, pic: true,
                include_directories: includes, gnu_symbol_visibility: 'hidden')
    endif
    lib += {name: declare_dependency(link_with: archive, dependencies: deps,
            include_directories: includes)}
endforeach

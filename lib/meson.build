# SPDX-License-Identifier: BSD-3-Clause

# A library may use only those listed before it. None knows of DPDK.
libraries = [
        'util',
        'prm',
        'fwtrace',
        'capture',
        'fault',
        'diagnosis',
        'record',
        'journal',
        'incident',
        'devx',
        'model',
        'host',
        'link',
        'query',
        'monitor',
]

lib = {}
lib_archives = []
foreach name : libraries
    deps = []
    subdir(name)
    archive = static_library('nicdiag_' + name, sources, dependencies: deps, pic: true,
            include_directories: name, gnu_symbol_visibility: 'hidden')
    if name != 'model'
        lib_archives += archive
    endif
    lib += {name: declare_dependency(link_with: archive, dependencies: deps,
            include_directories: name)}
endforeach

# SPDX-License-Identifier: BSD-3-Clause

# Everything but main() is an archive, so that fuzz targets and tests can link its parsers.
tool_sources = files('cli.c')
tool_deps = [lib['fault'], dependency('jansson')]
foreach folder : ['client', 'ctf', 'daemon', 'decode', 'dist', 'doctor', 'dump', 'explain',
        'incidents', 'metrics', 'report', 'set', 'show', 'status', 'watch']
    subdir(folder)
endforeach

tool_includes = include_directories('.')
tool_dep = declare_dependency(dependencies: tool_deps, include_directories: tool_includes,
        link_whole: static_library('nicdiag_tool', tool_sources, dependencies: tool_deps,
                include_directories: tool_includes))
tool = executable('dpdk-nicdiag', 'main.c', dependencies: tool_dep, install: true,
        build_rpath: meson.project_build_root() / 'lib/model')

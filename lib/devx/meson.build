# SPDX-License-Identifier: BSD-3-Clause

module_dir = get_option('prefix') / get_option('libdir') / 'nicdiag'

sources = files('call.c', 'counters.c', 'device.c', 'events.c', 'memory.c', 'module.c', 'object.c',
        'queues.c', 'register.c', 'tracer.c', 'backend/libmlx5.c')
deps = [lib['util'], lib['prm'], dependency('libibverbs'), dependency('libmlx5'),
        dependency('threads'), cc.find_library('dl', required: false),
        declare_dependency(include_directories: '.')]
sources += configure_file(output: 'module_dir.h',
        configuration: {'NICDIAG_MODULE_DIR': '"@0@"'.format(module_dir)})
subdir('backend')
subdir('eth')

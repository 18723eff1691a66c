# SPDX-License-Identifier: BSD-3-Clause

sources = files('call.c', 'counters.c', 'device.c', 'events.c', 'memory.c', 'module.c', 'object.c',
        'queues.c', 'register.c', 'tracer.c',
        'backend/libmlx5.c', 'backend/model_context.c', 'backend/model_host.c')
deps = [lib['util'], lib['prm'], lib['model'], dependency('libibverbs'), dependency('libmlx5'),
        dependency('threads'), declare_dependency(include_directories: '.')]
subdir('backend')
subdir('eth')

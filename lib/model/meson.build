# SPDX-License-Identifier: BSD-3-Clause

sources = files('bar.c', 'boot.c', 'clock.c', 'command.c', 'counters.c', 'cq.c', 'dct.c',
        'encoder.c', 'eq.c', 'failure.c', 'gaudi.c', 'health.c', 'memory.c', 'model.c', 'object.c',
        'output.c', 'parse.c', 'qp.c', 'register.c', 'script.c', 'strings.c', 'tracer.c')
deps = [lib['util'], lib['prm'], dependency('threads'),
        declare_dependency(include_directories: '.')]
subdir('eth')
subdir('link')

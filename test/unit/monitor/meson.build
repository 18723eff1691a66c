# SPDX-License-Identifier: BSD-3-Clause

programs = ['close', 'config', 'errors', 'failures', 'fifo_threads', 'fold', 'shared_threads',
        'threads']
common = files('allocations.c', 'support.c')
wrapped = []
foreach function : ['aligned_alloc', 'calloc', 'free', 'malloc', 'mmap64', 'munmap',
        'pthread_create', 'realloc', 'reallocarray']
    wrapped += '-Wl,--wrap=' + function
endforeach
deps = [lib['monitor'], lib['model'], declare_dependency(link_args: wrapped)]

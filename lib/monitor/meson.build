# SPDX-License-Identifier: BSD-3-Clause

sources = files(
        'close.c',
        'command_thread.c',
        'config.c',
        'context.c',
        'counters.c',
        'device.c',
        'diagnose.c',
        'errors.c',
        'event_thread.c',
        'fold.c',
        'health.c',
        'info.c',
        'listeners.c',
        'log.c',
        'messages.c',
        'monitor.c',
        'poll.c',
        'post.c',
        'queries.c',
        'source.c',
        'threads.c',
        'tracer.c',
)
subdir('sources')
deps = [lib['capture'], lib['devx'], lib['diagnosis'], lib['fwtrace'], lib['host'], lib['incident'],
        lib['journal'], lib['link'], lib['query'], dependency('libibverbs'),
        dependency('libxxhash'), dependency('threads')]

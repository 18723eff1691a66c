# SPDX-License-Identifier: BSD-3-Clause

sources = files(
        'close.c',
        'command_thread.c',
        'config.c',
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
unwritten = configuration_data()
foreach file : ['incidents', 'journal', 'link', 'module', 'slot', 'traffic']
    if import('fs').exists('sources' / file + '.c')
        sources += files('sources' / file + '.c')
    else
        unwritten.set(file + '_source', 'unwritten')
    endif
endforeach
configure_file(output: 'unwritten.h', configuration: unwritten)
deps = [dependency('libibverbs'), dependency('libxxhash'), dependency('threads')]
foreach used : ['capture', 'devx', 'diagnosis', 'fwtrace', 'host', 'incident', 'journal', 'link',
        'query']
    deps += lib.get(used, [])
endforeach

# SPDX-License-Identifier: BSD-3-Clause

tool_sources += files(
        'explain.c',
        'finding.c',
        'input.c',
        'json.c',
        'listings.c',
        'lookup.c',
        'matcher.c',
        'observe.c',
        'origin.c',
        'patterns_application.c',
        'patterns_device.c',
        'patterns_driver.c',
        'pending.c',
        'prefix.c',
        'print.c',
        'reference.c',
        'rows.c',
        'scanner.c',
        'stamps.c',
        'summary.c',
        'traces.c',
        'words.c',
)
tool_deps += [lib['diagnosis'], dependency('libpcre2-8'), dependency('libxxhash')]

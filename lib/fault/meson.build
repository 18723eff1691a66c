# SPDX-License-Identifier: BSD-3-Clause

sources = files(
        'commands.c',
        'counters.c',
        'decode.c',
        'dump.c',
        'error_text.c',
        'events.c',
        'gaudi.c',
        'health.c',
        'meanings.c',
        'names.c',
        'text.c',
)
# Only the enumerations of verbs are used, so nothing is linked.
deps = [lib['util'], lib['prm'], dependency('libibverbs').partial_dependency(compile_args: true)]

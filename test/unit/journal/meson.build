# SPDX-License-Identifier: BSD-3-Clause

programs = ['damage', 'files', 'guard', 'keep', 'kill', 'reports', 'ring', 'threads']
common = files('support.c')
deps = [lib['journal'], dependency('threads')]

# SPDX-License-Identifier: BSD-3-Clause

programs = ['damage', 'files', 'kill', 'ring', 'threads']
common = files('support.c')
deps = [lib['journal'], dependency('threads')]

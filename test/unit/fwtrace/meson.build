# SPDX-License-Identifier: BSD-3-Clause

programs = ['assembly', 'format', 'linux', 'ring', 'ring_threads']
common = files('rig.c')
deps = [lib['fwtrace'], lib['model'], dependency('threads')]

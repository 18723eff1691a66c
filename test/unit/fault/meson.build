# SPDX-License-Identifier: BSD-3-Clause

programs = ['dump', 'errors', 'events', 'health']
common = files('collect.c')
deps = [lib['fault']]

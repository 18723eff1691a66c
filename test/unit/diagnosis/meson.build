# SPDX-License-Identifier: BSD-3-Clause

programs = ['chains', 'mixed', 'rules', 'tables']
common = files('port.c', 'faults.c')
deps = [lib['record']]

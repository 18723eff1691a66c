# SPDX-License-Identifier: BSD-3-Clause

programs = ['module', 'registers', 'sysfs']
common = files('collector.c')
deps = [lib['link'], lib['model']]

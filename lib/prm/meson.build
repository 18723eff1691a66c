# SPDX-License-Identifier: BSD-3-Clause

sources = files('counters.c', 'names.c')
deps = [lib['util']]

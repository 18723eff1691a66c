# SPDX-License-Identifier: BSD-3-Clause

programs = ['recorder']
common = files('../journal/support.c')
deps = [lib['incident']]

# SPDX-License-Identifier: BSD-3-Clause

programs = ['record']
deps = [lib['record']]

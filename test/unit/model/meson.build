# SPDX-License-Identifier: BSD-3-Clause

programs = ['link', 'scenario']
deps = [lib['model']]

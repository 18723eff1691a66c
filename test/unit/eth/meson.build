# SPDX-License-Identifier: BSD-3-Clause

programs = ['wqes']
deps = [lib['devx']]

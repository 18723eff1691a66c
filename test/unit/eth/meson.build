# SPDX-License-Identifier: BSD-3-Clause

programs = ['port', 'wqes']
deps = [lib['devx'], lib['model']]

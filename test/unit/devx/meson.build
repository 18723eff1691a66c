# SPDX-License-Identifier: BSD-3-Clause

programs = ['contract_threads', 'failures', 'switches']
common = files('contract.c', 'in_process.c', 'support.c')
deps = [lib['devx'], lib['model']]

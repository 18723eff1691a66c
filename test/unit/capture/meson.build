# SPDX-License-Identifier: BSD-3-Clause

programs = ['capture']
deps = [lib['capture']]

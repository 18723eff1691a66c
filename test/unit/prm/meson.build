# SPDX-License-Identifier: BSD-3-Clause

programs = ['fields']
deps = [lib['prm']]

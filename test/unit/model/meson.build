# SPDX-License-Identifier: BSD-3-Clause

programs = ['scenario']
deps = [lib['model']]

# SPDX-License-Identifier: BSD-3-Clause

sources = files('describe.c', 'fields.c', 'record.c')
deps = [lib['fault']]

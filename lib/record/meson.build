# SPDX-License-Identifier: BSD-3-Clause

sources = files('describe.c', 'fields.c', 'observe.c', 'record.c', 'trace_events.c')
deps = [lib['diagnosis']]

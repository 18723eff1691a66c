# SPDX-License-Identifier: BSD-3-Clause

programs = ['netlink', 'sysfs']
deps = [lib['host']]

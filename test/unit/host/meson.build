# SPDX-License-Identifier: BSD-3-Clause

programs = ['netlink', 'sysfs']
deps = [lib['host']]

# The guest's tests reach the real kernel through this.
executable('host_probe', 'probe.c', dependencies: deps)

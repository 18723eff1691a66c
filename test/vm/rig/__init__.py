# SPDX-License-Identifier: BSD-3-Clause

"""Debian's kernel in QEMU, with the model as its network device. See doc/guest.md."""

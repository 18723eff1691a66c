# SPDX-License-Identifier: BSD-3-Clause

sources = files('bar.c', 'boot.c', 'clock.c', 'command.c', 'counters.c', 'cq.c', 'dct.c',
        'encoder.c', 'eq.c', 'failure.c', 'gaudi.c', 'health.c', 'memory.c', 'model.c', 'object.c',
        'output.c', 'parse.c', 'qp.c', 'register.c', 'script.c', 'strings.c', 'tracer.c',
        'slot/channel.c', 'slot/context.c')
subdir('eth')
subdir('link')
firmware = static_library('nicdiag_firmware', sources, dependencies: lib['devx'], pic: true,
        gnu_symbol_visibility: 'hidden')

# The plugin and the tool load this. It stays out of EAL's directory, where all is taken for a driver.
sources = files('module.c')
shared_module('nicdiag-model', sources, name_prefix: '', link_with: firmware,
        dependencies: lib['devx'], gnu_symbol_visibility: 'hidden',
        install: true, install_dir: module_dir)

# Tests link the same code, and lib/devx then uses that in place of the module.
deps = [declare_dependency(link_with: firmware, link_args: '-Wl,--undefined=nicdiag_module'),
        lib['devx']]

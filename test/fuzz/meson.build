# SPDX-License-Identifier: BSD-3-Clause

if not get_option('fuzz')
    subdir_done()
endif

foreach name : ['blocks', 'capture', 'cqe', 'devargs', 'devlink', 'dump_file', 'eqe', 'explain',
        'formats', 'health', 'journal', 'module', 'scenario', 'telemetry']
    executable('fuzz_' + name, 'fuzz_@0@.c'.format(name), link_args: '-fsanitize=fuzzer',
            dependencies: [tool_dep, lib['fwtrace'], lib['capture'], lib['journal'],
                    lib['model'], lib['host'], lib['monitor']])
endforeach

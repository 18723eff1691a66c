# SPDX-License-Identifier: BSD-3-Clause

# Each folder lists its cmocka programs in `programs`, the files that they share in `common`, and
# what they link in `deps`.
cmocka = dependency('cmocka')
foreach part : ['capture', 'devx', 'diagnosis', 'driver', 'eth', 'fault', 'fwtrace', 'host',
        'incident', 'journal', 'link', 'model', 'monitor', 'port', 'prm', 'query', 'record']
    programs = []
    common = []
    deps = []
    subdir(part)
    foreach program : programs
        name = '@0@_@1@'.format(part, program)
        test(name, executable(name, part / 'test_@0@.c'.format(program), common,
                dependencies: deps + cmocka, override_options: ['werror=false']), timeout: 120)
    endforeach
endforeach

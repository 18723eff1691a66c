# SPDX-License-Identifier: BSD-3-Clause

dpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system',
        required: get_option('plugin'))
if not dpdk.found()
    subdir_done()
endif

dpdk_args = ['-DALLOW_INTERNAL_API', '-DALLOW_EXPERIMENTAL_API']
if get_option('dpdk_sdk') != ''
    dpdk_args += ['-isystem', get_option('dpdk_sdk')]
endif
if not cc.has_header('ethdev_driver.h', args: dpdk_args, dependencies: dpdk)
    error('This DPDK was installed without its driver headers. Run devtools/setup, or name their',
            'directory with -Ddpdk_sdk; see doc/install.md.')
endif

dpdk_libdir = dpdk.get_variable(pkgconfig: 'libdir')
dpdk_pmds = cc.get_define('RTE_EAL_PMD_PATH', dependencies: dpdk).strip('"')
# DPDK YY.11 starts ABI version YY + 1, which lasts until the next November.
release = dpdk.version().split('.')
dpdk_abi = release[0].to_int() + (release[1].to_int() >= 11 ? 1 : 0)
dpdk_sdk = declare_dependency(compile_args: dpdk_args,
        dependencies: [dpdk, cc.find_library('rte_bus_vdev', dirs: dpdk_libdir)])

driver_sources = files(
        'nicdiag_attach.c',
        'nicdiag_diag.c',
        'nicdiag_init.c',
        'nicdiag_registry.c',
        'nicdiag_reply.c',
        'nicdiag_service.c',
        'nicdiag_telemetry.c',
        'nicdiag_trace.c',
        'nicdiag_vdev.c',
        'nicdiag_xstats.c',
        'rte_pmd_nicdiag.c',
)
if fs.exists('port/meson.build')
    subdir('port')
endif

plugin = shared_library('rte_net_nicdiag', driver_sources,
        dependencies: [dpdk_sdk, lib['monitor']],
        soversion: dpdk_abi,
        # Telemetry commands and tracepoints cannot be unregistered, so the code must stay mapped.
        link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'version.map',
                '-Wl,-z,nodelete'],
        link_depends: 'version.map',
        install: true, install_dir: dpdk_pmds)

# As for DPDK's own drivers: EAL and the linker find one file, so it is loaded once.
foreach name : ['librte_net_nicdiag.so', 'librte_net_nicdiag.so.@0@'.format(dpdk_abi)]
    install_symlink(name, install_dir: dpdk_libdir,
            pointing_to: dpdk_pmds.replace(dpdk_libdir + '/', '') / name)
endforeach
install_headers('rte_pmd_nicdiag.h')
import('pkgconfig').generate(name: 'libdpdk-nicdiag',
        description: 'Firmware traces, queue errors and counters of RDMA NICs, for DPDK',
        requires: ['libdpdk', 'libibverbs'], libraries: ['-lrte_net_nicdiag'])

plugin_dep = declare_dependency(link_with: plugin, include_directories: include_directories('.'),
        compile_args: '-DALLOW_EXPERIMENTAL_API', dependencies: dpdk)

# SPDX-License-Identifier: BSD-3-Clause

sources += files(
        '../context.c',
        'bar_health.c',
        'capture.c',
        'clock.c',
        'device_counters.c',
        'devlink.c',
        'events.c',
        'gaudi.c',
        'hw_counters.c',
        'kernel_trace.c',
        'model_queues.c',
        'net_mlx5.c',
        'own_trace.c',
        'qp_scan.c',
        'trace_mask.c',
        'trace_pipe.c',
        'trace_strings.c',
        'watch.c',
)

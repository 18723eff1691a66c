# SPDX-License-Identifier: BSD-3-Clause

sources += files('actions.c', 'flow.c', 'frame.c', 'part.c', 'queues.c', 'receive.c', 'rss.c',
        'send.c', 'vport.c')

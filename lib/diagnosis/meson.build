# SPDX-License-Identifier: BSD-3-Clause

sources = files(
        'causes.c',
        'causes_card.c',
        'causes_link.c',
        'causes_packets.c',
        'causes_queues.c',
        'culprit.c',
        'culprit_fold.c',
        'engine.c',
        'episodes.c',
        'faults.c',
        'judge.c',
        'losses.c',
        'ranking.c',
        'series.c',
        'signals.c',
        'symptoms.c',
        'text.c',
        'thresholds.c',
)
deps = [lib['fault'], cc.find_library('m')]

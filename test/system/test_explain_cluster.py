# SPDX-License-Identifier: BSD-3-Clause
"""explain names the one host that made a job fail on many, or says that it cannot."""

import pytest
from cluster_logs import FAULTS, Cluster
from explaining import KERNEL, answer, nccl_error, run


def explain(tool, cluster, folder):
    cluster.write(folder)
    return answer(tool, b"", folder)


@pytest.mark.parametrize(
    "seeds", [range(100), pytest.param(range(100, 500), marks=pytest.mark.slow)],
    ids=["100", "400 more"])
def test_the_culprit_is_named_among_decoys(tool, tmp_path, seeds):
    wrong = []
    for seed in seeds:
        cluster = Cluster(seed)
        diagnoses = explain(tool, cluster, tmp_path / "logs" / f"{seed}")["diagnoses"]
        first = diagnoses[0]
        assert all(each["confidence"] != "certain" for each in diagnoses
                   if each.get("host") != cluster.culprit.name), seed
        if first.get("host") != cluster.culprit.name or first["cause"] not in FAULTS[
                cluster.fault][1]:
            wrong.append(
                (seed, cluster.fault, cluster.kernel_form, cluster.job_form, cluster.layout,
                 cluster.ring, len(cluster.hosts), first.get("host"), first["cause"]))
    assert len(wrong) <= len(seeds) * 0.05, wrong


@pytest.mark.parametrize("fault", ["switch", "nothing"])
def test_with_no_culprit_nobody_is_blamed(tool, tmp_path, fault):
    for seed in range(15):
        found = explain(tool, Cluster(seed, fault), tmp_path / f"{seed}")
        assert found["cluster"]["culprit"] is None, seed
        assert (found["diagnoses"][0]["where"], found["diagnoses"][0].get("host")) == ("fabric",
                                                                                       None)
    assert run(tool, tmp_path / "0").stdout.startswith(b"No culprit\n")


def test_the_bystanders_are_folded_under_the_culprit(tool, tmp_path):
    cluster = Cluster(1, "firmware", 64)
    found = explain(tool, cluster, tmp_path)
    name = cluster.culprit.name
    assert found["cluster"]["culprit"] == dict(host=name, device="ens2", cause="firmware_fault")
    assert sorted(found["cluster"]["bystanders"]) == sorted(host.name for host in cluster.others)
    assert all(each["unrelated"] and each["confidence"] == "possible"
               for each in found["diagnoses"][1:])
    lines = run(tool, tmp_path).stdout.decode().splitlines()
    assert lines[0] == f"Culprit: {name}, ens2: firmware_fault (likely)"
    assert len(lines) < 25


@pytest.mark.parametrize("form, claimed", [("syslog", True), ("dmesg", False)])
def test_no_order_is_claimed_without_wall_time(tool, tmp_path, form, claimed):
    cluster = Cluster(2, "flap", 8)
    cluster.kernel_form, cluster.job_form, cluster.ring = form, "stamped", False
    found = explain(tool, cluster, tmp_path)["cluster"]
    assert found["culprit"]["host"] == cluster.culprit.name
    assert ("do not show that this came first" not in found["reason"]) == claimed


def test_flushes_alone_date_the_failure(tool):

    def kernel(time, host, text):
        return f"Mar  4 {time} {host} kernel: {KERNEL}{text}\n"

    text = (kernel("03:00:00", "n1", ": synd 0x8: unrecoverable hardware error")
            + kernel("10:00:00", "n2", " ens2: Link down")
            + "".join(f"Mar  4 10:00:20 n{i} job[7]: {nccl_error(f'n{i}', 'n2', 5)}\n"
                      for i in (1, 3)))
    assert answer(tool, text)["cluster"]["culprit"] == dict(host="n2", device="ens2",
                                                            cause="link_down")

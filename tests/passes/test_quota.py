import math

import pytest

from minrisk.passes import cores, quota


def v1(folder, allowed):
    return {f"{folder}/cpu.cfs_quota_us": f"{allowed}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, 1.5),
        ("0::/", {"cpu.max": "max 100000\n"}, math.inf),
        ("0::/pod/own", {"pod/cpu.max": "20 10", "pod/own/cpu.max": "40 10"}, 2),
        ("0::/own", {"other/cpu.max": "20 10", "own/cpu.max": "garbled"}, math.inf),
        ("5:memory:/x\n4:cpu,cpuacct:/docker/abc\n0::/", v1("cpu,cpuacct", 300000), 3),
        ("4:cpuacct,cpu:/own", v1("cpu", -1) | v1("cpu/own", 50000), 0.5),
        ("4:cpu:/\n3:cpuset:/own", v1("cpu", -1) | v1("cpu/own", 50000), math.inf),
        (None, {}, math.inf),
    ],
)
def test_the_least_quota_above_the_process_counts(tmp_path, groups, files, expected):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert quota.quota(tmp_path) == expected


@pytest.mark.parametrize(("share", "expected"), [(0.2, 1), (2.5, 3), (99, 64), (math.inf, 64)])
def test_cores_are_the_quota_rounded_up_if_there_are_as_many(monkeypatch, share, expected):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(quota, "quota", lambda: share)
    assert cores() == expected

import pytest

from lafs.io.memory import free_memory

VERSION_1 = {
    "proc/self/cgroup": "4:cpu,cpuacct:/job\n3:memory:/job\n",
    "sys/fs/cgroup/memory/job/memory.limit_in_bytes": "1000",
    "sys/fs/cgroup/memory/job/memory.usage_in_bytes": "700",
    "sys/fs/cgroup/memory/job/memory.stat": "total_active_file 60\ntotal_inactive_file 40\n",
}
VERSION_2_LIMITED_BY_A_PARENT = {
    "proc/self/cgroup": "0::/pod/job\n",
    "sys/fs/cgroup/pod/job/memory.max": "max\n",
    "sys/fs/cgroup/pod/memory.max": "1000\n",
    "sys/fs/cgroup/pod/memory.current": "700\n",
    "sys/fs/cgroup/pod/memory.stat": "anon 600\nactive_file 60\ninactive_file 40\n",
}
ONLY_THE_LIMIT_SHOWN = {"proc/self/cgroup": "0::/hidden\n", "sys/fs/cgroup/memory.max": "400\n"}


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2_LIMITED_BY_A_PARENT, ONLY_THE_LIMIT_SHOWN])
def test_a_container_has_its_limit_less_what_it_cannot_drop(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert free_memory(tmp_path) == 400

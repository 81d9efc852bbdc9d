import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import docker
import pytest

from burnish.config import Subject
from burnish.config.sandbox import Docker
from burnish.errors import BurnishError
from burnish.measure.bench import Bench, Program, cases_of
from burnish.measure.docker_sandbox import docker_sandbox, runtime_files
from burnish.process.containers import LABEL, Engine
from burnish.toolchain.planning import open_builder
from burnish.toolchain.recipe import Failed, Recipe
from services import needs_docker, our_containers
from support import BUSY, shell, write
from tuning import as_candidate, c_program, touch, tune

pytestmark = needs_docker


@contextmanager
def in_docker(body, subject_settings=None, **settings):
    subject = Subject(sources=[c_program(body)], **subject_settings or {})
    with open_builder(subject, Path("builds")) as builder:
        baseline, candidate = (
            Program(builds=[builder.build(Recipe(flags=f))]) for f in [(), ("-DCANDIDATE",)]
        )
    with docker_sandbox(Docker(**settings), [subject], baseline.builds) as sandbox:
        yield Bench(sandbox, cases_of([subject]), baseline), candidate
    assert not our_containers()


def test_a_candidate_is_confined_and_monitored():
    write("input", "from the host")
    body = """
        char line[200];
        printf("%s uid=%d root=%d\\n", fgets(line, 200, stdin), getuid() != 0, !!fopen("/new", "w"));
        for (FILE *f = fopen("/proc/self/status", "r"); fgets(line, 200, f);) if (!strncmp(line, "CapBnd", 6)) puts(line);
    """
    body += f"{touch(64)} usleep(100000);"
    with in_docker(body, {"run": "{exe} < input"}) as (bench, _):
        said = bench.expected[0].output.streams["stdout"].split()
        assert said == b"from the host uid=1 root=0 CapBnd: 0000000000000000".split()
        limits = docker.from_env().api.inspect_container(our_containers()[0]["Id"])["HostConfig"]
        assert limits["NetworkMode"] == "none" and limits["ReadonlyRootfs"]
        assert limits["Memory"] and limits["NanoCpus"] and limits["PidsLimit"]
        (profile,) = bench.warm_up(bench.baseline)
        assert bench.measure(bench.baseline)[0].memory == pytest.approx(64 << 20, rel=0.1)
    assert len(profile) > 10
    assert max(point["memory_usage"] for point in profile) == pytest.approx(64 << 20, rel=0.15)
    assert {"cpu_seconds", "disk_write_bytes", "rx_bytes", "tx_packets"} <= profile[-1].keys()


@pytest.mark.parametrize(("fresh", "containers"), [(True, 2), (False, 1)])
def test_a_container_for_each_candidate_or_one_for_all(fresh, containers):
    with in_docker(as_candidate("abort();"), fresh=fresh) as (bench, candidate):
        pytest.raises(Failed, bench.measure, candidate)
        assert len(our_containers()) == containers


def test_a_lost_container_is_an_error_not_a_result():
    with in_docker("") as (bench, _):
        docker.from_env().api.remove_container(our_containers()[0]["Id"], force=True)
        with pytest.raises(BurnishError, match="launcher, or its container, ended"):
            bench.measure(bench.baseline)


def test_an_absent_engine_is_an_error_not_a_fallback(monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{Path.cwd()}/none.sock")
    with pytest.raises(BurnishError, match=r"(?s)Docker, while connecting.*docker info"):
        tune({"sources": c_program("")}, sandbox="docker")


def test_a_killed_job_leaves_no_container():
    script = "from measure.test_docker_sandbox import *\nwith in_docker('pause();'): pass"
    job = subprocess.Popen(
        [sys.executable, "-c", script],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])},
    )
    while not any(
        each["State"] == "running" and len(docker.from_env().api.top(each["Id"])["Processes"]) > 1
        for each in our_containers()
    ):
        assert job.poll() is None
        time.sleep(0.1)
    job.kill()
    job.wait()
    deadline = time.monotonic() + 20
    while our_containers():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_the_sweep_takes_only_this_work_folders_containers():
    with in_docker("") as (bench, _), Engine.connect() as engine:
        other = engine.client.containers.create(
            bench.sandbox.image, "none", labels={LABEL: "another"}
        )
        try:
            engine.sweep()
            assert not our_containers()
            other.reload()
        finally:
            other.remove()


def test_compiling_and_running_in_a_dockerfiles_image():
    """The image's compiler is the host's, with a macro that only it defines."""
    tools = shell(
        "which gcc as ld sh; gcc -print-prog-name=cc1; gcc -print-prog-name=collect2"
    ).split()
    parts = "crt1.o Scrt1.o crti.o crtn.o crtbeginS.o crtendS.o libgcc.a libgcc_s.so libgcc_s.so.1 libc.so libc_nonshared.a"
    files = shell(
        [f"gcc -print-file-name={name}" for name in [*parts.split(), "liblto_plugin.so"]]
    ).split()
    libraries = shell(f"ldd {' '.join(tools)} | grep -o '/[^ ]* (' | tr -d '('").split()
    paths = {Path(os.path.normpath(name)) for name in [*tools, *files, *libraries]}
    paths |= {
        Path("/usr", *path.parts[1:]) for path in paths if Path("/usr", *path.parts[1:]).exists()
    }
    with Engine.connect() as engine:
        base = engine.image_of(paths | runtime_files([], []))
    write("image/mark.h", "#define MARK 42\nint printf(const char *, ...);\n")
    write("image/Dockerfile", f"FROM {base}\nCOPY mark.h /usr/include/\nENV PATH=/usr/bin\n")
    write(
        "busy.c",
        BUSY.replace("<stdio.h>", "<mark.h>").replace(
            "work())", "work() * 0 + MARK + (work() & 0))"
        ),
    )
    subject = {
        "sources": "busy.c",
        "flags": "-O0",
        "compile_in": {"dockerfile": "image/Dockerfile"},
    }
    summary = tune(
        subject, sandbox="docker", generations=1, budget="3 builds", space={"only": "-O2"}
    )
    assert summary["verdict"] == "improved"
    assert shell(f"results/tune/it/{summary['best']['binary']}") == "42\n"
    assert not our_containers()

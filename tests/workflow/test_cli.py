import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from burnish.cli import entries, running
from burnish.cli.arguments import parse
from burnish.cli.commands import order, tune
from burnish.errors import plain_errors
from support import BUSY, ROOT, burnish, on_a_terminal, shell, summary_of, write


def recorded(*args):
    Path(args[1]).touch()
    options = parse(args)
    make = tune.entry if options.command == "tune" else order.entry
    entries.record(
        Path.cwd(),
        options.command,
        options.name or entries.default_name(options),
        make(options, Path.cwd()),
    )
    return yaml.safe_load(Path("config/config.yaml").read_text())


def test_awkward_paths_names_and_locale_from_another_folder():
    folder = Path('it\'s {my} "café"')
    write(folder / "src/a b.c", BUSY.replace('printf("', 'printf("\\351<b>'))
    write(folder / "in put", "")
    arguments = [
        "tune",
        "src/a b.c",
        "--flags",
        "-O0 '-DX=<script>'",
        "--run",
        "{exe} < 'in put'",
        "--name",
        "no",
    ]
    arguments += ["--budget", "2 builds", "-d", "../work {é} dir", "--no-pgo"]
    env = {"LC_ALL": "de_DE.UTF-8", "LANGUAGE": "de"}
    done = burnish(*arguments, cwd=folder, env=env)
    assert "tune no: " in done.stdout and "× faster" in done.stdout
    assert summary_of("no", folder="work {é} dir")["verdict"] == "improved"
    assert "-DX=&lt;script&gt;" in Path("work {é} dir/results/report.html").read_text()
    assert sorted(path.name for path in folder.iterdir()) == ["in put", "src"]
    assert "Nothing to be done" in burnish("run", "-d", "work {é} dir").stdout


def screen_of(*arguments, columns):
    env = os.environ | {"TERM": "xterm", "COLUMNS": str(columns)}
    return on_a_terminal([sys.executable, "-m", "burnish", *arguments], env=env)


def test_one_experiment_on_a_terminal_gets_a_bar_and_does_not_start_another():
    write("busy.c", BUSY)
    write("config/config.yaml", "tune:\n  later: {subject: {sources: busy.c}}\n")
    options = ["--flags=-O0", "--budget", "2 builds", "--objective", "size", "--no-pgo"]
    screen = screen_of("tune", "busy.c", *options, columns=120)
    assert all(part in screen for part in ["━", "busy: building candidates", "best so far"])
    narrow = screen_of("show", columns=50).splitlines()
    assert all(len(line) <= 50 for line in narrow if "results/" not in line)
    assert "tune busy" in Path("results/report.html").read_text()
    assert not Path("results/tune/later").exists()
    shown = burnish("show").stdout
    assert "tune later: not finished" in shown and shown.endswith("Next:   burnish run\n")
    assert "give --name one of later, busy" in burnish("tune", "--budget", "1m", check=False).stdout


def test_a_budget_alone_changes_an_experiment_and_keeps_the_rest(monkeypatch):
    before = recorded("tune", "a.c", "--libs", "-lm", "--no-pgo", "--limit", "size=5%")["tune"]["a"]
    followed = []
    monkeypatch.setattr(running, "follow", lambda _, config, __: followed.append(config))
    tune.run(parse(["tune", "--budget", "5m", "--no-lto"]))
    assert yaml.safe_load(Path("config/config.yaml").read_text())["tune"]["a"] == before | {
        "budget": "5m",
        "space": {"pgo": False, "lto": False},
    }
    assert followed[0].tune["a"].budget.time == 300


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("command", ["show", "--version"])
def test_a_reader_that_has_left_is_no_fault(command, unbuffered):
    write("config/config.yaml", "tune:\n  a: {subject: {sources: a.c}}\n")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "burnish", command],
        stdout=writer,
        stderr=subprocess.PIPE,
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_any_other_pipe_that_breaks_is_told(capfd):
    with pytest.raises(SystemExit, match=r"^1$"), plain_errors():
        raise BrokenPipeError("the helper has gone")
    assert capfd.readouterr().err == "burnish: the helper has gone\n"


def test_output_that_cannot_be_written_is_told_once():
    said = shell(f"! {sys.executable} -m burnish --version 2>&1 >/dev/full")
    assert said == "burnish: [Errno 28] No space left on device\n"


@pytest.mark.parametrize(
    "text", ["make", "no", "1.10", "it's: #", 'a "b"\\', "a\nb", "make x ", "- make x"]
)
def test_a_value_in_a_starter_config_stays_text(text):
    assert yaml.safe_load(f"key: {entries.as_yaml(text)}") == {"key": text}


def test_recording_keeps_comments_and_settings_made_by_hand():
    write(
        "config/config.yaml",
        "# Mine.\ntune:\n  a:\n    subject: {sources: a.c, timeout: 9}\n    shards: 2  # Two.\n",
    )
    recorded("tune", "a.c", "--libs", "-lm", "--no-pgo")
    config = recorded("tune", "a.c", "--limit", "size=5%")
    assert config["tune"]["a"] == {
        "subject": {"sources": ["a.c"], "timeout": 9},
        "shards": 2,
        "limits": {"size": "5%"},
    }
    assert all(
        comment in Path("config/config.yaml").read_text() for comment in ["# Mine.", "# Two."]
    )


def test_recording_keeps_a_config_of_comments_alone_and_its_mode():
    write("config/config.yaml", "# To do.").chmod(0o600)
    assert recorded("tune", "a.c", "--writable", "x", "--writable", "y")["tune"]["a"]["subject"][
        "writable"
    ] == ["x", "y"]
    assert Path("config/config.yaml").read_text().startswith("# To do.\ntune:")
    assert Path("config/config.yaml").stat().st_mode & 0o777 == 0o600


def test_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert burnish("--version").stdout == f"burnish {project['version']}\n"


def test_a_suites_inputs_are_recorded_and_kept():
    write("list.txt", "-x")
    recorded("order", "a.c", "--tests", "list.txt", "--input", "data")
    assert recorded("order", "a.c", "--tests", "list.txt")["order"]["a"]["subject"]["inputs"] == [
        "data"
    ]


@pytest.mark.parametrize("name", ["no", "1.10", "null", "010", "True", "2020-01-01", "1e3"])
def test_names_that_yaml_would_misread(name):
    assert list(recorded("tune", "a.c", "--name", name)["tune"]) == [name]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tune", "absent.c"], "absent.c: no such file"),
        (["tune", "broken.c"], "broken.c:1:"),
        (["tune", "busy.c", "--budget", "soon"], "cannot read 'soon'"),
        (["tune", "busy.c", "--objective", "speed"], "'speed' is not allowed"),
        (["tune", "busy.c", "--run", "{exe} 'open"], "column 7: the quote is never closed"),
        (["tune", "busy.c", "--cores", "0"], "--cores takes a number"),
        (["tune", ".", "-d", "w"], "give its build command (--build)"),
        (["tune", "--budget", "1m"], "name the program's source files"),
        (["export"], "no `tune` has finished there"),
        (["run"], "start with `burnish init`"),
    ],
)
def test_a_mistake_gets_one_message(arguments, message):
    write("busy.c", BUSY)
    write("broken.c", "int main( {")
    done = burnish(*arguments, check=False)
    assert done.returncode == 1 and message in done.stdout
    assert "Traceback" not in done.stdout and "Exception" not in done.stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"# Nothing yet.\n", "config.yaml is empty"),
        (b"tune:\n\tlz:\n", "config.yaml, line 2: found character '\\t'"),
        (b"tune:\n  gr\xfcn:\n", "config.yaml, line 2: not UTF-8"),
    ],
)
def test_snakemake_alone_names_what_is_wrong_with_a_config(text, message):
    write("config/config.yaml", "").write_bytes(text)
    said = shell(f"! {sys.executable} -m snakemake --snakefile {ROOT}/Snakefile --cores 1 2>&1")
    assert message in said and "Error" not in said


@pytest.mark.parametrize("command", ["tune absent.c", "order a.c --tests absent.txt"])
def test_a_mistyped_file_is_not_recorded(command):
    write("a.c", BUSY)
    assert "no such file" in burnish(*command.split(), check=False).stdout
    assert not Path("config").exists()


def test_init_writes_a_config_that_runs_and_never_overwrites():
    write("busy.c", BUSY)
    burnish("init")
    assert "rule confirm" in burnish("run", "--dry-run").stdout
    assert "exists already" in burnish("init", check=False).stdout


def test_doctor_fails_only_for_what_the_config_needs():
    env = {"DOCKER_HOST": f"unix://{Path.cwd()}/none.sock"}
    report = burnish("doctor", env=env).stdout
    assert "ok    gcc" in report and "note  Docker" in report and "varies by" in report
    write("config/config.yaml", "tune:\n  a: {subject: {sources: a.c}, sandbox: docker}\n")
    done = burnish("doctor", env=env, check=False)
    assert done.returncode == 1 and "FAIL  Docker" in done.stdout


@pytest.mark.parametrize(("command", "shown"), [("", "rebuild"), ("tune", "--budget")])
def test_help_imports_nothing_heavy(command, shown):
    imports = shell(f"{sys.executable} -X importtime -m burnish {command} --help 2>&1")
    assert shown in imports
    assert not [name for name in ["numpy", "pydantic", "snakemake", "rich"] if name in imports]

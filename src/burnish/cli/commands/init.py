"""Write a short config to start from; in a project, with its release build."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from string import Template

from burnish.cli.options import declare_directory
from burnish.cli.work_folder import CONFIG, command_in, shown
from burnish.errors import BurnishError

_STARTERS = Path(__file__).parents[1]


def declare(command: ArgumentParser) -> None:
    declare_directory(command)
    add = command.add_argument
    add("--exe", metavar="PROGRAM", help="which of the project's programs to tune")
    add("--build", metavar="CMD", help="the project's build command (default: found)")


def run(options: Namespace) -> None:
    from burnish.cli.workflow import leave_snakefile
    from burnish.files import write_text
    from burnish.subjects.detection.systems import systems_of

    work_folder = Path(options.directory or ".").resolve()
    path = work_folder / CONFIG
    if path.exists():
        raise BurnishError(
            f"{path} exists already, and was left as it is; edit it, or work in another folder (-d)"
        )
    is_project = options.exe or options.build or systems_of(Path.cwd())
    config = _for_project(options, work_folder) if is_project else None
    write_text(path, config or (_STARTERS / "starter.yaml").read_text())
    leave_snakefile(work_folder)
    edit = "Put your workload in its `run`" if config else "Edit it"
    print(f"Wrote {shown(path)}. {edit}, then: {command_in(work_folder, 'run')}")


def _for_project(options: Namespace, work_folder: Path) -> str | None:
    from burnish.cli.entries import as_name, as_yaml
    from burnish.cli.projects import program_of, say, say_choice
    from burnish.subjects.detection import listing

    project = Path.cwd()
    try:
        found, path = program_of(project, options.exe, options.build)
    except BurnishError as error:
        if options.exe or options.build:
            raise
        say(f"No release build was found, so the config has none:\n{error}")
        return None
    build = found.release.programs[path]
    say_choice(found.system, build, path)
    if others := [each for each in found.programs if each != path]:
        say(
            "For one of its other programs, delete the config and run `burnish init --exe NAME`:\n"
            + listing(others)
        )
    values = {
        "name": as_name(Path(path).name),
        "base": "." if project == work_folder else str(project),
        "build": build,
        "exe": path,
    }
    template = Template((_STARTERS / "starter-project.yaml").read_text())
    return template.substitute({key: as_yaml(text) for key, text in values.items()})

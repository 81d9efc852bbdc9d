"""Tunes and exports each Debian package of packages.yaml, and checks the exported build.

python benchmarks/corpus/run.py WORKDIR [NAME...] [--budget 20s] [--sources DIR] [--time]
python benchmarks/corpus/run.py WORKDIR --table

Fetching needs `deb-src` among apt's sources. WORKDIR/NAME/ keeps a package's builds, the log of
each step and result.json, until that package is run again.
"""

import argparse
import shutil
import subprocess
import sys
import time
from pathlib import Path

from burnish.files import file_digest, read_json, remove, write_json
from burnish.measure.statistics import compare
from inputs import write_inputs
from packages import PACKAGES, fetch, workload_of

ROUNDS = 40


class Failure(Exception):
    pass


class Trial:
    """One package's way from its source to a checked, exported build."""

    def __init__(self, name, options):
        self.name, self.package, self.options = name, PACKAGES[name], options
        self.tree, self.folder = options.sources / name, options.workdir / name
        self.plain, self.clean = self.folder / "plain", self.folder / "clean"
        self.workload = workload_of(name, options.workdir / "inputs")
        self.result = {"budget": options.budget, "seconds": {}}

    def run(self):
        remove(self.folder)
        self.folder.mkdir()
        try:
            self.fetch()
            before = contents(self.tree)
            self.tune_and_export()
            if changed := before ^ contents(self.tree):
                raise Failure(f"{self.tree} was changed, at {min(path for path, _ in changed)}")
            self.check_output()
            self.check_tests()
            if self.options.time:
                self.time_both()
        except Failure as failure:
            self.result["failure"] = str(failure)
        write_json(self.folder / "result.json", self.result)
        return self.result

    def step(self, step, command, where):
        """Run a line of shell or a list of words, and return its stdout."""
        start = time.perf_counter()
        done = subprocess.run(
            command if isinstance(command, list) else ["sh", "-c", command],
            cwd=where,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        self.result["seconds"][step] = time.perf_counter() - start
        (self.folder / f"{step}.log").write_bytes(done.stdout + done.stderr)
        if done.returncode:
            raise Failure(f"{step}: {(done.stderr or done.stdout).decode(errors='replace')}")
        return done.stdout

    def fetch(self):
        needs = ["build-essential", *self.package.get("needs", [])]
        self.step("needs", ["dpkg-query", "--status", *needs], self.folder)
        try:
            fetch(self.name, self.tree)
        except subprocess.CalledProcessError as error:
            raise Failure(f"fetch: {error.stderr}") from None
        version = self.step("version", "dpkg-parsechangelog --show-field Version", self.tree)
        self.result["version"] = version.decode().strip()

    def tune_and_export(self):
        work = self.folder / "burnish"
        tune = ["burnish", "tune", self.tree, "--name", self.name, "-d", work]
        tune += ["--build", self.package["build"], "--exe", self.package["exe"]]
        tune += ["--run", self.workload, "--objective", self.options.objective]
        self.step("tune", [*tune, "--budget", self.options.budget], self.tree)
        summary = read_json(work / "results/tune" / self.name / "summary.json")
        verdict = summary["verdict"] if summary["conclusive"] else "could not tell"
        self.result |= {"verdict": verdict, "reported": summary["best"]["ratio"]}
        shutil.copytree(self.tree, self.clean, symlinks=True)
        export = ["burnish", "export", self.name, "-d", work, "--to", self.clean / "tuned"]
        self.step("export", export, self.folder)
        self.step("exported-build", "tuned/build", self.clean)

    def run_workload(self, build):
        line = self.workload.replace("{exe}", f"./{self.package['exe']}")
        return self.step(f"{build.name}-run", line, build)

    def check_output(self):
        shutil.copytree(self.tree, self.plain, symlinks=True)
        self.step("plain-build", self.package["build"], self.plain)
        if self.run_workload(self.plain) != self.run_workload(self.clean):
            raise Failure("the exported build's output differs from the plain build's")
        self.result["exported"] = True

    def check_tests(self):
        if "test" not in self.package:
            self.result["tests"] = "none"
        elif self.passes_tests(self.clean):
            self.result["tests"] = "pass"
        elif self.passes_tests(self.plain):
            self.result["tests"] = "fail"
            raise Failure("the tests pass on the plain build and fail on the exported one")
        else:
            self.result["tests"] = "fail on the plain build too"

    def passes_tests(self, build):
        try:
            self.step(f"{build.name}-test", self.package["test"], build)
        except Failure:
            return False
        return True

    def time_both(self):
        seconds = {self.plain: [], self.clean: []}
        for round_number in range(ROUNDS):
            for build in sorted(seconds, reverse=round_number % 2 == 1):
                self.run_workload(build)
                seconds[build].append(self.result["seconds"][f"{build.name}-run"])
        self.result["timed"] = compare(seconds[self.plain], seconds[self.clean])._asdict()


def contents(tree):
    return {(path, path.is_file() and file_digest(path)) for path in tree.rglob("*")}


def table_row(name, result):
    package = PACKAGES[name]
    verdict = result.get("verdict", "")
    if verdict == "improved":
        verdict = f"{result['reported']:.2f}×"
    if "timed" in result:
        verdict += f" (timed: {result['timed']['ratio']:.2f}×)"
    exported = "yes" if result.get("exported") else "no"
    if "failure" in result:
        message = " ".join(result["failure"].strip().splitlines()[:3])[:300]
        exported += "; " + message.replace("|", r"\|")
    about = [name, package["language"], package["system"], f"{package['sources']:,}"]
    return f"| {' | '.join([*about, verdict, exported, result.get('tests', '')])} |"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workdir", type=Path)
    parser.add_argument("names", nargs="*", default=list(PACKAGES), metavar="NAME")
    parser.add_argument("--budget", default="20s")
    parser.add_argument("--objective", default="time", help="cpu is steadier on a busy machine")
    parser.add_argument("--sources", type=Path, help="prepared trees (default: WORKDIR/sources)")
    parser.add_argument("--time", action="store_true", help="time the plain and exported builds")
    parser.add_argument("--table", action="store_true", help="only print the saved results")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.names if name not in PACKAGES]:
        parser.error(f"not in packages.yaml: {', '.join(unknown)}")
    options.workdir = options.workdir.resolve()
    options.sources = (options.sources or options.workdir / "sources").resolve()
    if options.sources == options.workdir:
        parser.error("--sources must not be WORKDIR, where each package's folder is made anew")
    if not options.table:
        options.sources.mkdir(parents=True, exist_ok=True)
        write_inputs(options.workdir / "inputs")
    print("| Package | Language | Build system | Sources | Reported | Exported | Tests |")
    print("|---" * 7 + "|")
    failed = False
    for name in options.names:
        saved = options.workdir / name / "result.json"
        if not options.table:
            result = Trial(name, options).run()
        else:
            result = read_json(saved) if saved.exists() else {"failure": "not run"}
        print(table_row(name, result), flush=True)
        failed |= "failure" in result
    return failed


if __name__ == "__main__":
    sys.exit(main())

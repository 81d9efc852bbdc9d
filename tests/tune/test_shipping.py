"""What is confirmed is what the exported script builds."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from burnish.toolchain.elf import loaded_image
from support import burnish, needs, shell, write
from tuning import TWO_BUILDS, case, exported, tune


def best_binary(summary):
    return Path("results/tune/it", summary["best"]["binary"])


def code_of(path):
    return loaded_image([Path(path)])


def script_fails(folder, *arguments, **env):
    done = subprocess.run(
        ["tuned/build", *arguments],
        cwd=folder,
        capture_output=True,
        text=True,
        env=os.environ | env,
    )
    assert done.returncode == 1, done.stdout
    return done.stderr


@pytest.fixture(scope="module")
def tuned_once(tmp_path_factory):
    """By the command line, from inside the project, on a workload that has an input and a comment."""
    folder = tmp_path_factory.mktemp("tuned-once")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        case("plain")
        write("rounds.txt", "2000")
        run = "{exe} $(cat ../rounds.txt) # a comment"
        options = [
            "--build",
            "make",
            "--exe",
            "app",
            "--run",
            run,
            "--budget",
            "2 builds",
            "--name",
            "it",
        ]
        printed = burnish("tune", ".", *options, cwd="proj").stdout
        burnish("export", cwd="proj")
    return folder, printed


@pytest.fixture
def checkout(tuned_once):
    """Another checkout, without the work folder or the training's input."""
    return Path(shutil.copytree(tuned_once[0] / "proj", "a checkout"))


def test_the_terminal_gives_one_command(tuned_once):
    _, printed = tuned_once
    assert printed.endswith("Next:   burnish export it\n")
    assert "with PGO" in printed and "Training ran 3 of 3 functions" in printed


def test_the_script_makes_the_confirmed_build_anywhere_and_again(tuned_once, checkout):
    confirmed = code_of(tuned_once[0] / "proj-burnish/results/tune/it/best/bin/app")
    texts = "".join(path.read_text() for path in checkout.glob("tuned/**/*") if path.is_file())
    assert str(tuned_once[0].parent) not in texts and "python" not in texts.lower()
    shell("make", cwd=checkout)
    plain = code_of(checkout / "app")
    for _ in range(2):
        printed = shell("PATH=/usr/bin:/bin tuned/build", cwd=checkout)
        assert code_of(checkout / "app") == confirmed != plain
    result = shell("./app 2000", cwd=checkout)
    assert result not in printed and result == (checkout / "tuned/training.log").read_text()
    shell("tuned/build --plain", cwd=checkout)
    assert code_of(checkout / "app") == plain


def test_the_script_tunes_sources_that_were_edited_or_added_and_built_by_hand(checkout):
    write(checkout / "more.c", Path(checkout, "stir.c").read_text().replace("7", "8"))
    write(checkout / "Makefile", Path(checkout, "Makefile").read_text().replace("stir.o", "more.o"))
    expected = shell("make -s; ./app 9", cwd=checkout)
    shell("tuned/build", cwd=checkout)
    assert shell("./app 9", cwd=checkout) == expected and " stir" not in shell(
        "nm app", cwd=checkout
    )


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("echo broken >> hot.c", "the build failed"),
        ("sed -i 's/return 0/return 3/' main.c", "ended with status 3, not 0"),
        (
            "sed -i 's/return 0/fflush(0); syscall(231, 0)/' main.c",
            "recorded no profile",
        ),
        ("printf 'app:\\n\\tcp /bin/true app' > Makefile", "ran no compiler"),
        (
            "printf 'app:\\n\\tfor f in *.c; do $(CC) -c $$f -o $$$$$$f.x.o; done; $(CC) *.x.o -o app; rm *.x.o' > Makefile",
            "no compile found its profile",
        ),
        ("rm Makefile", "from the project's root"),
    ],
)
def test_the_script_fails_loudly_and_leaves_nothing_instrumented(checkout, edit, message):
    shell(edit, cwd=checkout)
    assert message in script_fails(checkout)
    assert not (checkout / "app").exists() or b"gcda" not in (checkout / "app").read_bytes()


def test_an_export_replaces_only_what_an_export_wrote(tuned_once):
    def export(folder):
        return burnish(
            "export", "it", "-d", tuned_once[0] / "proj-burnish", "--to", folder, check=False
        )

    write("mine/build", "mine")
    assert (
        "mine/build is in the way" in export("mine").stdout
        and len(list(Path("mine").iterdir())) == 1
    )
    write("ours/notes", "mine")
    assert export("ours").returncode == export("ours").returncode == 0
    write("ours/build", "edited")
    assert export("ours").returncode == 1
    assert [Path("ours", name).read_text() for name in ["notes", "build"]] == ["mine", "edited"]
    write("ours/support/files.json", "<<<<<<< HEAD")
    assert (
        "files.json is not as an export wrote it (Expecting value: line 1" in export("ours").stdout
    )


def test_check_and_show_follow_the_sources():
    tune(case("plain"), **TWO_BUILDS)
    exported("proj")

    def check():
        done = burnish("check", "it", "--seconds", 0.5, check=False)
        return done.returncode, done.stdout

    burnish("run", "results/report.html", "--allowed-rules", "report_page")
    assert "Stale" not in burnish("show").stdout
    shell("echo '/* A comment. */' >> proj/hot.c")
    assert "Stale     hot.c changed" in burnish("show").stdout
    assert "Stale: hot.c changed" in Path("results/report.html").read_text()
    assert check()[0] == 0
    write("proj/hot.c", "int usleep(unsigned); long churn(long n) { return usleep(9000); }")
    assert check()[0] == 1
    write("proj/hot.c", "broken")
    status, said = check()
    assert status == 2 and "today's sources do not build" in said


def test_sources_of_one_name_keep_their_own_profiles():
    case("same-name")
    summary = tune({"sources": ["main.c", "*/util.c"]}, **TWO_BUILDS | {"space": {"lto": False}})
    assert summary["best"]["pgo"] and summary["best"]["reached"] == {"functions": 3, "of": 3}
    exported(".")
    assert code_of(Path.cwd().name) == code_of(best_binary(summary))
    write("c/util.c", "int added(void) { return 1; }")
    shell("tuned/build")
    assert " T added" in shell(f"nm {Path.cwd().name}")


@needs("cmake")
def test_a_build_folder_outside_the_tree_and_the_toolchain_file():
    build = "cmake -S . -B ../out -DCMAKE_BUILD_TYPE=RelWithDebInfo && cmake --build ../out"
    summary = tune(case("out-of-tree") | {"build": build, "exe": "../out/app"}, **TWO_BUILDS)
    assert summary["best"]["pgo"] and b"gcda" not in best_binary(summary).read_bytes()
    assert not Path("out").exists()
    exported("proj")
    confirmed = code_of(best_binary(summary))
    assert code_of("out/app") == confirmed

    def build_as(kind):
        configure = f"cmake -S . -B ../out -DCMAKE_BUILD_TYPE={kind} -DCMAKE_C_FLAGS=-Werror --toolchain $PWD/tuned/tuned.cmake"
        return shell(f"rm -r ../out; {configure} && cmake --build ../out -v 2>&1", cwd="proj")

    build_as("RelWithDebInfo")
    assert code_of("out/app") == confirmed
    shell("sed -i 's/return x;/if (x == 7) x = stir(x, n); return x;/' proj/hot.c")
    assert "warning" not in build_as("Release")
    assert "-fprofile" not in build_as("Debug")


def test_a_link_out_of_the_tree():
    subject = case("symlink-out")
    Path("proj/vendor").symlink_to("../shared")
    summary = tune(subject, **TWO_BUILDS)
    exported("proj")
    assert code_of("proj/app") == code_of(best_binary(summary))


def test_training_must_load_the_library_that_was_just_built():
    subject = case("plain") | {
        "build": "gcc -O2 -fPIC -shared -fno-semantic-interposition hot.c stir.c -Wl,--exclude-libs,ALL -o libhot.so && gcc -O2 main.c -L. -lhot -o app"
    }
    assert tune(subject, **TWO_BUILDS)["best"]["pgo"]
    exported("proj")
    shell("mkdir system; cp proj/libhot.so system")
    rpath = f"-Wl,--disable-new-dtags,-rpath,{Path('system').resolve()}"
    write(
        "proj/tuned/build", Path("proj/tuned/build").read_text().replace("-lhot", f"-lhot {rpath}")
    )
    assert "did not load the libhot.so" in script_fails("proj")

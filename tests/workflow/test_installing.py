import os
import sys
import sysconfig
from pathlib import Path

from support import BUSY, ROOT, shell, summary_of, write


def test_both_commands_work_from_a_wheel_outside_the_checkout():
    """The new environment borrows this one's dependencies, but not its link to the checkout."""
    shell(f"{sys.executable} -m hatchling build -t wheel -d '{Path.cwd()}/dist'", cwd=ROOT)
    shell(
        f"{sys.executable} -m venv --without-pip env; {sys.executable} -m pip --python env/bin/python install --no-deps dist/*.whl"
    )
    (site,) = Path("env/lib").glob("python*/site-packages")
    write(site / "borrowed.pth", sysconfig.get_path("purelib"))
    assert shell("env/bin/python -c 'import burnish; print(burnish.__file__)'").startswith(
        os.path.realpath(site)
    )

    write("busy.c", BUSY.replace("1500000", "1500"))
    write("tests.txt", "a\nb\nc\n")
    shell("env/bin/burnish tune busy.c --flags=-O0 --objective size --budget '2 builds' -d one")
    shell(
        "env/bin/burnish order busy.c --tests tests.txt --strategy nearest --random-orders 10 -d two"
    )
    assert summary_of("busy", folder="one")["verdict"] == "improved"
    assert sorted(Path("two/results/order/busy/order.txt").read_text().split()) == ["1", "2", "3"]

import json
from collections import Counter

from burnish.config import Subject
from burnish.subjects.csmith import members
from support import needs, shell, write

pytestmark = needs("csmith")

#: gcov cannot count them, because the driver restores its counters with the other globals.
PRINTS_EACH_CALL = """
    #include <stdio.h>
    void __cyg_profile_func_enter(void *function, void *caller) { printf("%016lx\\n", (long)function); }
"""


def test_programs_are_seeded_end_and_repeat_csmiths_own_checksum():
    options = "--max-funcs 3"
    settings = {"count": 2, "largest_of": 2, "seed": 3, "seconds": "5ms", "options": options}
    first, second = members(Subject(csmith=settings))
    assert members(Subject(csmith=settings | {"count": 1})) == [first]
    assert first.path("program.c").read_text() != second.path("program.c").read_text()

    facts, flags = json.loads(first.path("program.json").read_text()), " ".join(first.flags)
    original = shell(
        f"csmith --seed {facts['seed']} {options} >plain.c; cc {flags} plain.c; ./a.out"
    )
    assert facts["repeats"] > 1
    for level in ["-O0", "-O3 -flto"]:
        assert (
            shell(f"cc {flags} {level} {first.path('program.c')}; ./a.out {facts['repeats']}")
            == original
        )

    write("calls.c", PRINTS_EACH_CALL)
    shell(
        f"cc -c calls.c; cc {flags} -finstrument-functions -no-pie {first.path('program.c')} calls.o"
    )
    names = {line.split()[0]: line.split()[-1] for line in shell("nm a.out").splitlines()}
    calls = Counter(map(names.get, shell("./a.out 7").split()))
    assert (calls["func_1"], calls["crc32_gentab"]) == (7, 1)

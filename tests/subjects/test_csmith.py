import json

from burnish.config import Subject
from burnish.subjects.csmith import members
from support import needs, shell

pytestmark = needs("csmith")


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

    counts = shell(f"cc {flags} --coverage {first.path('program.c')}; ./a.out 7; gcov -bt *.gcda")
    assert "function func_1 called 7 " in counts and "function crc32_gentab called 1 " in counts

"""Whatever a build tells its compilers, the recording of it holds together."""

import os
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from burnish.toolchain.recorded import Call, Recording

WORDS = "-c -o -I -l -L -shared -static -MF -MD -x -Wl,-soname,s -lm -O2 rcs a.c b.cpp a.o l.a app"
CALLS = st.builds(
    Call,
    st.sampled_from(["gcc", "c++", "ar"]),
    st.just(os.sep + "absent"),
    st.lists(st.sampled_from([*WORDS.split(), "", "-", "a b.c"]), max_size=6),
)


@given(st.lists(CALLS, max_size=4))
def test_every_step_comes_after_those_that_it_reads(calls):
    recording = Recording(calls)
    for last in recording.steps.values():
        steps = recording.leading_to(last)
        outputs = [step.output for step in steps]
        assert outputs[-1] == last.output and len(set(outputs)) == len(outputs)
        for index, step in enumerate(steps):
            assert not set(step.args) & set(outputs[index + 1 :]) - {last.output}


def test_a_build_may_write_over_a_file_that_it_has_read():
    here = str(Path.cwd())
    calls = [
        Call("gcc", here, ["-c", "a.c"]),
        Call("ar", here, ["rc", "l.a", "a.o"]),
        Call("gcc", here, ["-r", "l.a", "-o", "a.o"]),
    ]
    recording = Recording(calls)
    assert len(recording.leading_to(recording.steps[f"{here}/a.o"])) == 2

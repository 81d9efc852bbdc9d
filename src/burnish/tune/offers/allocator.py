"""Another malloc, or other settings for glibc's, linked into the program."""

from burnish.measure.hotspots import KERNEL, TimeSpent
from burnish.toolchain.stages import HEAP_SETTINGS
from burnish.tune.offers import Ground, Offer

#: By the file that the runtime package installs, so that no -dev package is needed.
_LIBRARIES = {
    "mimalloc": ["libmimalloc.so.3", "libmimalloc.so.2"],
    "jemalloc": ["libjemalloc.so.2"],
    "tcmalloc": ["libtcmalloc_minimal.so.4"],
}
_COST = "may use more memory, and lacks glibc's heap checks"
_IN_MALLOC = 0.03
#: glibc gives freed memory back early, and the page faults of getting it again show as kernel time.
_IN_KERNEL = 0.1


def offers(ground: Ground) -> list[Offer]:
    if any("alloc" in word for word in ground.plan.steps[-1].words if word.startswith("-l")):
        return []
    spent = ground.spent
    is_suggested = spent.allocating >= _IN_MALLOC or spent.out_of_reach.get(KERNEL, 0) >= _IN_KERNEL
    glibc = Offer(
        name="allocator",
        title="glibc's malloc with huge pages",
        cost="may use more memory and give it back late",
        libs=(HEAP_SETTINGS,),
        is_suggested=is_suggested,
    )
    found = [glibc] * ground.plan.compiler.target.endswith(("-gnu", "-linux"))
    for title, files in _LIBRARIES.items():
        # A program that calls only `new` names none of its symbols, and the linker would drop it.
        choices = (
            ("-Wl,--push-state,--no-as-needed", f"-l:{file}", "-Wl,--pop-state") for file in files
        )
        if libs := next((each for each in choices if ground.probe.accepts(each, link=True)), None):
            cost = f"needs {libs[1][3:]} wherever it runs, {_COST}"
            found.append(
                Offer(
                    name="allocator", title=title, cost=cost, libs=libs, is_suggested=is_suggested
                )
            )
    return found


def advice(spent: TimeSpent, found: list[Offer]) -> list[str]:
    if spent.allocating < _IN_MALLOC or any(each.title in _LIBRARIES for each in found):
        return []
    return [
        f"{spent.allocating:.0%} of the time is in malloc and free. To have another allocator tried, install "
        "mimalloc or jemalloc (Debian: libmimalloc2.0, libjemalloc2)"
    ]

"""A run in words."""

from collections.abc import Iterable, Mapping, Sequence, Set

from burnish.order.frameworks.changes import shown
from burnish.order.frameworks.knowledge import Knowledge
from burnish.order.frameworks.properties import environment, inherited_environment
from burnish.order.frameworks.suite import NamedTest, Rules, Verdict


def some(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def stopped(path: str) -> str:
    return (
        f"A test was kept from changing {path}; --writable PATH allows that. "
        "If it is a test's own output, deleting it once does too."
    )


def tally(counts: Mapping[Verdict, int]) -> str:
    return ", ".join(f"{counts[each]:,} {each}" for each in Verdict if each in counts)


def repeating(test: NamedTest) -> str:
    """A shell line that runs the test as it was run."""
    import shlex

    inherited = inherited_environment()
    base, own = (environment(rules, inherited) for rules in (Rules(""), test.rules))
    unset = [word for name in base.keys() - own.keys() for word in ("-u", name)]
    changed = [f"{name}={value}" for name, value in own.items() if base.get(name) != value]
    words = [*["env"] * bool(unset or changed), *unset, *changed, *test.command]
    return f"(cd {shlex.quote(test.rules.folder)} && {shlex.join(words)})"


def dependence(suite: Knowledge, ran: Set[str]) -> list[str]:
    """A sentence for each group of tests that depend on each other, of which one was run."""

    def names(ids: Iterable[str]) -> list[str]:
        return [suite.tests[each].name for each in ids if each in suite.tests]

    lines = []
    for group in suite.dependence.clashes:
        if not ran.isdisjoint(group):
            lines.append(f"{' and '.join(names(group))} pass alone, but not in one process")
    for test, helpers in suite.dependence.helpers.items():
        if test in ran and names(helpers):
            lines.append(
                f"{suite.tests[test].name} fails alone, and passes after {some(names(helpers))}"
            )
    groups: list[tuple[set[str], list[str]]] = []
    for path, uses in suite.contention.uses.items():
        if len(tests := {use.test for use in uses} & ran) > 1:
            met = [group for group in groups if group[0] & tests]
            paths = [each for _, others in met for each in others] + [shown(path)]
            groups = [group for group in groups if group not in met]
            groups.append((tests.union(*(others for others, _ in met)), paths))
    for tests, paths in groups:
        listed = some(names(each for each in suite.tests if each in tests), 3)
        lines.append(f"{listed} use {some(paths, 1)}, so they run in CTest's order")
    return lines

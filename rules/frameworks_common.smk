import re

from burnish.order.frameworks.chain.experiment import BuildExperiment

_BUILT = [re.escape(name) for name, order in settings.order.items() if order.build]
#: Patterns for the names of `order` experiments that have a `build`, and of those that have none.
BUILT_NAMES = "|".join(_BUILT) or "/"
UNBUILT_NAMES = f"(?!(?:{BUILT_NAMES})/)[^/]+"


@cache
def built_suite(name):
    with plain_errors():
        return BuildExperiment.plan(name, settings.order[name])


def built_params(wildcards, output):
    """Taking `output` keeps this from triggering reruns: the path already says what matters."""
    planned = built_suite(wildcards.name)
    # A cluster's node plans again, and may see another environment.
    return planned.but(key=wildcards.get("key", planned.key)).model_dump(mode="json")


def built_timings(wildcards):
    return str(built_suite(wildcards.name).timings)

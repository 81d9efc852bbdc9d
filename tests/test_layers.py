import re
from collections import Counter
from graphlib import TopologicalSorter

from support import ROOT

LAYERS = [
    ["cli", "api", "__main__"],
    ["report"],
    ["tune", "order"],
    ["measure", "metrics"],
    ["toolchain"],
    ["subjects"],
    ["process"],
    ["config"],
    ["jobs", "standby", "records", "adoption", "files", "ledger", "errors", "__init__"],
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def test_imports_run_one_way():
    package = ROOT / "src/burnish"
    for path in package.rglob("*.py"):
        own, text = path.relative_to(package).parts[0].removesuffix(".py"), path.read_text()
        assert not re.search(r"^\s*(from|import) snakemake", text, re.MULTILINE), path
        for other in re.findall(r"^\s*from burnish\.(\w+)", text, re.MULTILINE):
            assert DEPTH[other] >= DEPTH[own] and {own, other} != {"tune", "order"}, (
                f"{path} imports {other}"
            )


def test_a_name_means_one_class():
    texts = (path.read_text() for path in (ROOT / "src/burnish").rglob("*.py"))
    names = Counter(name for text in texts for name in re.findall(r"^class ([A-Z]\w*)", text, re.M))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_modules_of_metrics_import_each_other():
    imports = {
        path.stem: re.findall(r"from burnish\.metrics\.(\w+)", path.read_text())
        for path in (ROOT / "src/burnish/metrics").glob("*.py")
    }
    order = list(TopologicalSorter(imports).static_order())  # It raises on a cycle.
    assert order.index("samples") < order.index("influx") < order.index("store")

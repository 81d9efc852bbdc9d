"""Counts false "improved" verdicts on a program that no flag can help.

    python benchmarks/tune/false_gains.py

Its time goes to the C library's memchr, which the flags do not touch, so it is as noisy as real work.
"""

from burnish.cli import main
from burnish.files import read_json, remove, write_json, write_text
from harness import RESULTS

RUNS = 20
PROGRAM = """
#include <stdio.h>
#include <string.h>
static char text[1 << 18];
int main(void) {
    void *(*volatile find)(const void *, int, size_t) = memchr;
    int found = 0;
    memset(text, 1, sizeof text);
    for (int i = 0; i < 2000; i++) found += find(text, 2, sizeof text) != NULL;
    printf("%d\\n", found);
}
"""

if __name__ == "__main__":
    folder = RESULTS / "false-gains"
    remove(folder)
    write_text(folder / "search.c", PROGRAM)
    settings = {"subject": {"sources": "search.c"}, "budget": "12 builds", "generations": 1}
    experiments = {f"seed-{seed}": settings | {"seed": seed} for seed in range(RUNS)}
    write_json(folder / "config/config.yaml", {"tune": experiments})
    main(["run", "-d", str(folder)])
    verdicts = [read_json(path)["verdict"] for path in folder.glob("results/tune/*/summary.json")]
    print(f"\n{verdicts.count('improved')} of {len(verdicts)} runs claimed a gain")

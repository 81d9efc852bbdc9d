# yaml-language-server: $schema=schema.json
# The demo. README.md, beside this file, lists every key.

subjects:
  lz:
    sources: examples/lz/lz.c
    run: "{exe} --bench"
  vm:
    sources: examples/vm/vm.c
    run: "{exe} --bench"
  regex:
    sources: examples/regex/regex.c

tune:
  # The default search, against -O2.
  vm:
    budget: 40s
  # Two of NOTICE's searches, cut short.
  vm-novelty:
    # The paper's baseline.
    subject: { sources: examples/vm/vm.c, run: "{exe} --bench", flags: -O0 }
    search: novelty
    generations: 2
    evolution: { population: 10 }
    shards: 2
    minimise: false
    measuring: { confirm_runs: 20 }
  lz-time-and-size:
    subject: lz
    search: nsga2
    objectives: [time, size]
    generations: 2
    evolution: { population: 10 }
    minimise: false
    measuring: { confirm_runs: 15 }

order:
  regex:
    tests: examples/regex/tests.txt
    budget: 20s

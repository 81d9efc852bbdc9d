tune:
  vm:
    subject: { sources: vm.c, run: "{exe} --bench", flags: -O0 }
    objectives: [time, size]
    budget: 3 builds
    generations: 1
    space: { only: -O2 -Os -fweb }
    measuring: { confirm_runs: 8 }
order:
  regex:
    subject: { sources: regex.c }
    tests: tests.txt
    random_orders: 20

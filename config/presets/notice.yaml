# NOTICE's four experiments at the paper's size. See docs/notice.md for its cost.
#   snakemake --cores all --configfile config/presets/notice.yaml -- notice

# With 60 functions the programs are near the paper's 12,000 lines.
subjects:
  training:
    csmith: { seed: 0, count: 10, largest_of: 5, options: --max-funcs 60 }
    flags: -O0
  unseen:
    csmith: { seed: 100000, count: 100, largest_of: 5, options: --max-funcs 60 }
    flags: -O0
  single:
    csmith: { seed: 900000, largest_of: 5, options: --max-funcs 60 }
    flags: -O0

notice:
  training: training
  unseen: unseen
  single: single
  # As in the paper. Add `auto` for a further column, and raise `repeats` to 4 or more for p-values.
  searches: [random, genetic]
  repeats: 1
  tune:
    generations: 100
    evolution: { population: 50 }
    space: { fast_math: true }
    sandbox: docker
    docker: { fresh: true }
    influxdb: http://127.0.0.1:8086

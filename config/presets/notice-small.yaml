# NOTICE's four experiments, small enough to end well within half an hour on two cores.
#   snakemake --cores 2 --configfile config/presets/notice-small.yaml -- notice

subjects:
  training:
    csmith: { seed: 0, count: 2, largest_of: 2, seconds: 8ms }
    flags: -O0
  unseen:
    csmith: { seed: 100000, count: 8, largest_of: 2, seconds: 8ms }
    flags: -O0
  single:
    csmith: { seed: 900000, largest_of: 2, seconds: 8ms }
    flags: -O0

notice:
  training: training
  unseen: unseen
  single: single
  # The fewest with which a Mann-Whitney test can reach p < 0.05.
  repeats: 4
  tune:
    generations: 2
    evolution: { population: 6 }
    space: { fast_math: true }
    sandbox: docker
    influxdb: http://127.0.0.1:8086

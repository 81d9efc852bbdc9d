# NOTICE's four experiments at a size that answers them, in about 100 minutes on two cores.
#   snakemake --cores 2 --configfile config/presets/notice-medium.yaml -- notice
# Packages: csmith libcsmith-dev libstb-dev libqoi-dev libjsmn-dev fonts-dejavu-core

# There are 26,000 evaluations, so a program that is searched on must compile in a tenth of a second.
subjects:
  lexer: { sources: benchmarks/notice/programs/lexer.c, flags: -O0 }
  csmith:
    csmith: { seed: 0, largest_of: 2, seconds: 12ms, options: --max-funcs 3 }
    flags: -O0
  components: { sources: benchmarks/notice/programs/components.c, flags: -O0 }

  more-csmith:
    csmith: { seed: 100000, count: 12, largest_of: 2, seconds: 12ms, options: --max-funcs 3 }
    flags: -O0
  packer: { sources: benchmarks/notice/programs/packer.c, flags: -O0 }
  qoi: { sources: benchmarks/tune/programs/qoi.c, flags: -O0 }
  stb_image:
    sources: examples/stb_image/main.c
    flags: -O0
    libs: -lm
    run: "{exe} 1 examples/stb_image/discs.jpg examples/stb_image/discs.png"
  stb_truetype:
    sources: benchmarks/tune/programs/truetype.c
    flags: -O0
    libs: -lm
    run: "{exe} /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"
  stb_sprintf: { sources: benchmarks/tune/training/sprintf.c, flags: -O0 }
  jsmn: { sources: benchmarks/tune/training/jsmn.c, flags: -O0 }
  lz: { sources: examples/lz/lz.c, run: "{exe} --bench", flags: -O0 }
  vm: { sources: examples/vm/vm.c, run: "{exe} --bench", flags: -O0 }
  regex: { sources: examples/regex/regex.c, run: "{exe} --bench", flags: -O0 }

notice:
  training: [lexer, csmith]
  unseen: [more-csmith, packer, qoi, stb_image, stb_truetype, stb_sprintf, jsmn, lz, vm, regex]
  single: components
  auto_objectives: time
  repeats: 5
  rounds: 100
  unseen_rounds: 16
  tune:
    # With ten of each generation copied unchanged, that is 530 new candidates.
    generations: 13
    evolution: { population: 50 }
    sandbox: docker
    influxdb: http://127.0.0.1:8086

# The programs that the priors are learned from. None is in the benchmark.
# Packages: libstb-dev libjsmn-dev
subjects:
  regex: { sources: examples/regex/regex.c, run: "{exe} --bench" }
  lz: { sources: examples/lz/lz.c, run: "{exe} --bench" }
  vm: { sources: examples/vm/vm.c, run: "{exe} --bench" }
  jsmn: { sources: benchmarks/tune/training/jsmn.c }
  dxt: { sources: benchmarks/tune/training/dxt.c, libs: -lm }
  sprintf: { sources: benchmarks/tune/training/sprintf.c }
  containers: { sources: benchmarks/tune/training/containers.cpp, flags: -O2 -std=c++17 }

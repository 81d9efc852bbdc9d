# After an edit, `burnish run` redoes only what changed.

subjects:
  $name:
    # Paths start from here.
    base: $base
    directory: .
    build: $build
    exe: $exe
    run: "{exe}"            # a workload of 20 ms or more, such as "{exe} --fast < input.txt"

tune:
  $name:
    budget: 3m
    objectives: time        # or cpu, memory, size, compile_time; several give a Pareto front
    # limits: {size: 5%}

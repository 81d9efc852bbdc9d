# Paths start from the folder that holds config/. After an edit, `burnish run` redoes only what changed.

subjects:
  program:
    sources: "*.c"          # or, for a project: directory, build and exe
    flags: -O2              # today's flags, which are the baseline
    # libs: -lm
    run: "{exe}"            # a workload of 20 ms or more, such as "{exe} --fast < input.txt"

tune:
  program:
    budget: 3m
    objectives: time        # or cpu, memory, size, compile_time; several give a Pareto front
    # limits: {size: 5%}

# order:
#   program:
#     tests: tests.txt      # a test a line: its arguments, and perhaps `< input`

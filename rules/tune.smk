# baseline → (compile → run → query_metrics → select) for each generation → minimise → confirm → summarise
# {run} is an experiment's name and the digest of what its measurements rest on.

RUN = "results/tune/{run}"
GENERATION = f"{RUN}/generations/{{generation}}"
CLOSING = f"{RUN}/closing/{{closing}}"


wildcard_constraints:
    name="[^/]+",
    run="[^/]+/[0-9a-f]+",
    generation="[1-9][0-9]*",
    shard="[0-9]+",


rule baseline:
    output:
        baseline=f"{RUN}/baseline.json",
        selection=f"{RUN}/generations/0/selection.json",
    log:
        f"{RUN}/baseline.log",
    conda:
        "../envs/burnish.yaml"
    threads: CORES
    params:
        experiment=tune_params,
    script:
        "../scripts/tune/baseline.py"


rule compile:
    input:
        baseline=f"{RUN}/baseline.json",
        selection=previous_selection,
    output:
        f"{GENERATION}/built-{{shard}}.json",
    log:
        f"{GENERATION}/compile-{{shard}}.log",
    conda:
        "../envs/burnish.yaml"
    threads: shard_threads
    params:
        experiment=tune_params,
    script:
        "../scripts/tune/compile.py"


rule run:
    input:
        baseline=f"{RUN}/baseline.json",
        selection=previous_selection,
        shards=built_shards,
    output:
        f"{GENERATION}/ran{{part}}.json",
    log:
        f"{GENERATION}/run{{part}}.log",
    wildcard_constraints:
        part="(-[0-9]+)?",
    conda:
        "../envs/burnish.yaml"
    threads: CORES
    params:
        experiment=tune_params,
    script:
        "../scripts/tune/run.py"


rule query_metrics:
    input:
        baseline=f"{RUN}/baseline.json",
        ran=timed_shards,
    output:
        f"{GENERATION}/fitness.json",
    log:
        f"{GENERATION}/query_metrics.log",
    localrule: True
    conda:
        "../envs/burnish.yaml"
    params:
        experiment=tune_params,
    script:
        "../scripts/tune/query_metrics.py"


rule select:
    input:
        baseline=f"{RUN}/baseline.json",
        selection=previous_selection,
        ran=timed_shards,
        fitness=f"{GENERATION}/fitness.json",
    output:
        f"{GENERATION}/selection.json",
    log:
        f"{GENERATION}/select.log",
    localrule: True
    conda:
        "../envs/burnish.yaml"
    params:
        experiment=tune_params,
    script:
        "../scripts/tune/select_next.py"


rule minimise:
    input:
        baseline=f"{RUN}/baseline.json",
        selections=every_generation("selection.json"),
    output:
        f"{CLOSING}/finalists.json",
    log:
        f"{CLOSING}/minimise.log",
    conda:
        "../envs/burnish.yaml"
    threads: CORES
    params:
        experiment=tune_params,
    script:
        "../scripts/tune/minimise.py"


rule confirm:
    input:
        baseline=f"{RUN}/baseline.json",
        finalists=f"{CLOSING}/finalists.json",
    output:
        confirmation=f"{CLOSING}/confirmation.json",
        budget=f"{CLOSING}/budget.json",
    log:
        f"{CLOSING}/confirm.log",
    conda:
        "../envs/burnish.yaml"
    threads: CORES
    params:
        experiment=tune_params,
    script:
        "../scripts/tune/confirm.py"


rule send_samples:
    input:
        ran=every_timed_shard,
        fitness=every_generation("fitness.json"),
    output:
        touch(f"{CLOSING}/sent-{{server}}"),
    log:
        f"{CLOSING}/send-{{server}}.log",
    wildcard_constraints:
        server="[0-9a-f]+",
    localrule: True
    conda:
        "../envs/burnish.yaml"
    params:
        experiment=tune_params,
    script:
        "../scripts/tune/send_samples.py"


rule summarise:
    input:
        sent=sent_marker,
        generations=every_generation("fitness.json"),
        baseline=run_file("baseline.json"),
        finalists=closing_file("finalists.json"),
        confirmation=closing_file("confirmation.json"),
    output:
        "results/tune/{name}/summary.json",
    log:
        "results/tune/{name}/summarise.log",
    localrule: True
    conda:
        "../envs/burnish.yaml"
    params:
        experiment=tune_params,
    script:
        "../scripts/tune/summarise.py"

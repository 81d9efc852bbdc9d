# baseline → (compile → run → query_metrics → select) for each generation → minimise → confirm → summarise
# {run} is an experiment's name and the digest of what its measurements rest on.

RUN = "results/tune/{run}"
GENERATION = RUN + "/generations/{generation}"
CLOSING = RUN + "/closing/{closing}"


wildcard_constraints:
    name="[^/]+",
    run="[^/]+/[0-9a-f]+",
    generation="[1-9][0-9]*",
    shard="[0-9]+",


rule baseline:
    output:
        baseline=RUN + "/baseline.json",
        selection=RUN + "/generations/0/selection.json",
    log:
        RUN + "/baseline.log",
    conda:
        "../envs/burnish.yaml"
    threads: workflow.cores
    params:
        experiment=tune_params,
    script:
        "../scripts/tune/baseline.py"


rule compile:
    input:
        baseline=RUN + "/baseline.json",
        selection=previous_selection,
    output:
        GENERATION + "/built-{shard}.json",
    log:
        GENERATION + "/compile-{shard}.log",
    conda:
        "../envs/burnish.yaml"
    threads: shard_threads
    params:
        experiment=tune_params,
    script:
        "../scripts/tune/compile.py"


rule run:
    input:
        baseline=RUN + "/baseline.json",
        selection=previous_selection,
        shards=built_shards,
    output:
        GENERATION + "/ran.json",
    log:
        GENERATION + "/run.log",
    conda:
        "../envs/burnish.yaml"
    threads: workflow.cores
    params:
        experiment=tune_params,
    script:
        "../scripts/tune/run.py"


rule query_metrics:
    input:
        baseline=RUN + "/baseline.json",
        ran=GENERATION + "/ran.json",
    output:
        GENERATION + "/fitness.json",
    log:
        GENERATION + "/query_metrics.log",
    localrule: True
    conda:
        "../envs/burnish.yaml"
    params:
        experiment=tune_params,
    script:
        "../scripts/tune/query_metrics.py"


rule select:
    input:
        baseline=RUN + "/baseline.json",
        selection=previous_selection,
        ran=GENERATION + "/ran.json",
        fitness=GENERATION + "/fitness.json",
    output:
        GENERATION + "/selection.json",
    log:
        GENERATION + "/select.log",
    localrule: True
    conda:
        "../envs/burnish.yaml"
    params:
        experiment=tune_params,
    script:
        "../scripts/tune/select_next.py"


rule minimise:
    input:
        baseline=RUN + "/baseline.json",
        selections=every_generation("selection.json"),
    output:
        CLOSING + "/finalists.json",
    log:
        CLOSING + "/minimise.log",
    conda:
        "../envs/burnish.yaml"
    threads: workflow.cores
    params:
        experiment=tune_params,
    script:
        "../scripts/tune/minimise.py"


rule confirm:
    input:
        baseline=RUN + "/baseline.json",
        finalists=CLOSING + "/finalists.json",
    output:
        confirmation=CLOSING + "/confirmation.json",
        budget=CLOSING + "/budget.json",
    log:
        CLOSING + "/confirm.log",
    conda:
        "../envs/burnish.yaml"
    threads: workflow.cores
    params:
        experiment=tune_params,
    script:
        "../scripts/tune/confirm.py"


rule summarise:
    input:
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

# order_compile → order_check → trace → distance_matrix → permute → time_orders → order_summarise
# {key} and {orders} are digests of what a step rests on; see burnish.order.experiment.


include: "order_common.smk"


ORDER_BUILD = "results/order/{name}/build-{key}"
TESTS = "results/order/{name}/tests-{key}"
ORDERS = TESTS + "/orders-{orders}"


wildcard_constraints:
    key="[0-9a-f]+",
    variant="plain|traced",


rule order_compile:
    output:
        ORDER_BUILD + "/{variant}.json",
    log:
        ORDER_BUILD + "/{variant}.log",
    conda:
        "../envs/burnish.yaml"
    threads: max(1, workflow.cores // 2)
    params:
        experiment=order_params,
    script:
        "../scripts/order/compile.py"


rule order_check:
    input:
        built=order_build("plain"),
    output:
        TESTS + "/suite.bin",
    log:
        TESTS + "/check.log",
    conda:
        "../envs/burnish.yaml"
    threads: workflow.cores
    params:
        experiment=order_params,
    script:
        "../scripts/order/check.py"


rule trace:
    input:
        built=order_build("traced"),
        tests=TESTS + "/suite.bin",
    output:
        TESTS + "/trace-{shard}-of-{shards}.npz",
    log:
        TESTS + "/trace-{shard}-of-{shards}.log",
    conda:
        "../envs/burnish.yaml"
    params:
        experiment=order_params,
    script:
        "../scripts/order/trace_shard.py"


rule distance_matrix:
    input:
        trace_shards,
    output:
        TESTS + "/distances/population.json",
    log:
        TESTS + "/distance_matrix.log",
    conda:
        "../envs/burnish.yaml"
    threads: workflow.cores
    params:
        experiment=order_params,
    script:
        "../scripts/order/distance_matrix.py"


rule permute:
    input:
        TESTS + "/distances/population.json",
    output:
        ORDERS + "/candidates.json",
    log:
        ORDERS + "/permute.log",
    conda:
        "../envs/burnish.yaml"
    threads: workflow.cores
    params:
        experiment=order_params,
    script:
        "../scripts/order/permute.py"


rule time_runner:
    input:
        TESTS + "/suite.bin",
    output:
        TESTS + "/speed-up.json",
    log:
        TESTS + "/time_runner.log",
    conda:
        "../envs/burnish.yaml"
    threads: workflow.cores
    params:
        experiment=order_params,
    script:
        "../scripts/order/time_runner.py"


rule time_orders:
    input:
        candidates=ORDERS + "/candidates.json",
        speed_up=TESTS + "/speed-up.json",
    output:
        ORDERS + "/timings-{effort}.json",
    log:
        ORDERS + "/timings-{effort}.log",
    conda:
        "../envs/burnish.yaml"
    threads: workflow.cores
    params:
        experiment=order_params,
    script:
        "../scripts/order/time_orders.py"


rule simulate:
    input:
        candidates=ORDERS + "/candidates.json",
        speed_up=TESTS + "/speed-up.json",
    output:
        ORDERS + "/simulation-{wish}.json",
    log:
        ORDERS + "/simulation-{wish}.log",
    conda:
        "../envs/burnish.yaml"
    threads: workflow.cores
    params:
        experiment=order_params,
    script:
        "../scripts/order/simulate.py"


rule order_summarise:
    input:
        order_findings,
    output:
        "results/order/{name}/summary.json",
    log:
        "results/order/{name}/summarise.log",
    localrule: True
    conda:
        "../envs/burnish.yaml"
    threads: workflow.cores
    params:
        experiment=order_params,
        expectations=given_expectations,
    script:
        "../scripts/order/summarise.py"

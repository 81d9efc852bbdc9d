# NOTICE's experiments. The searches are ordinary `tune` runs; these rules measure their winners afresh.


wildcard_constraints:
    question="rq[1-4]",


rule notice:
    input:
        expand("results/notice/rq{number}/table.csv", number=range(1, 5)),


rule rq1:
    input:
        "results/notice/rq1/table.csv",


rule rq2:
    input:
        "results/notice/rq2/table.csv",


rule rq3:
    input:
        "results/notice/rq3/table.csv",


rule rq4:
    input:
        "results/notice/rq4/table.csv",


rule measure_winners:
    input:
        unpack(contest_inputs),
    output:
        "results/notice/measured/{question}.{key}.json",
    log:
        "results/notice/measured/{question}.{key}.log",
    conda:
        "../envs/burnish.yaml"
    threads: CORES
    params:
        contest=contest_params,
    script:
        "../scripts/notice/measure_winners.py"


rule answer_question:
    input:
        lambda wildcards: contest_file(wildcards.question),
    output:
        table=report(
            "results/notice/{question}/table.csv", category="NOTICE", subcategory="{question}"
        ),
        figure=report(
            "results/notice/{question}/figure.svg", category="NOTICE", subcategory="{question}"
        ),
    log:
        "results/notice/{question}/answer.log",
    localrule: True
    conda:
        "../envs/burnish.yaml"
    script:
        "../scripts/notice/answer_question.py"

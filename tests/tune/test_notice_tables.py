"""NOTICE's design and tables, on figures that are given."""

import os
from collections import Counter

import pytest

from burnish.config.loading import read_document, validate
from burnish.measure.statistics import Comparison
from burnish.process.machine import on_core
from burnish.toolchain.recipe import Recipe
from burnish.tune.notice import design, tables
from burnish.tune.notice.measuring import Contest, Contestant
from support import ROOT


def contest(*contestants):
    return Contest(machine="any", baseline={}, contestants=list(contestants))


def contestant(method, objective="time", **figures):
    return Contestant(method=method, recipe=Recipe(), objective=objective, **figures)


def test_the_papers_metrics_and_the_effect_size():
    assert (tables.metric("time", 1.25), tables.metric("memory", 1.25)) == (1.25, pytest.approx(20))
    assert tables.contrast([5, 6, 7, 8], [1, 2, 3, 4]) == {"p": pytest.approx(2 / 70), "A12": 1}
    assert tables.contrast([1, 4], [2, 3])["A12"] == 0.5


def test_a_repeat_is_ahead_of_the_levels_only_if_its_whole_interval_is():
    repeats = [(1.1, 1.05, 1.15), (1.02, 0.99, 1.05), (0.9, 0.85, 0.95), (1.2, 1.1, 1.3)]
    rq1 = contest(
        contestant("-O2", None, over_levels={"time": Comparison(1, 1, 1, 8)}),
        *(contestant("genetic", over_levels={"time": Comparison(*each, 8)}) for each in repeats),
    )
    (row,) = tables.against_levels(rq1).round(6).to_numpy().tolist()
    assert row == ["S", "GA", 6, -10, 20, 4, 2, 1]


def test_a_gain_carries_over_by_its_ratio_on_each_program():
    usual = [1, 2, 3, 4, 5, 6, 7, 8]
    rq2 = contest(
        contestant("-O3", None, by_program=dict.fromkeys(design.OBJECTIVES, usual)),
        contestant("novelty", by_program={"time": [1.1 * each for each in usual]}),
    )
    (row,) = tables.carried_over(rq2).round(6).to_numpy().tolist()
    assert row == ["S", "NS", "O3", 10, 10, 10, 8, 8]


def test_each_search_of_the_medium_preset_has_five_repeats_of_500_new_candidates():
    preset = ROOT / "config/presets/notice-medium.yaml"
    config = validate(read_document(preset), [preset])
    experiments = design.experiments_of(config)
    arms = [*design.single_objective_arms(config.notice), *design.front_arms(config.notice)]
    assert set(Counter((arm.search, arm.objectives) for arm in arms).values()) == {5}
    assert {arm.objectives for arm in arms if arm.search == "auto"} == {("time",)}
    for settings in (experiments[arm.name] for arm in arms):
        size, elite = settings.evolution.population, settings.evolution.elitism
        assert settings.generations >= 10
        assert size + (settings.generations - 1) * (size - elite) >= 500
    sources = [name for subject in config.subjects.values() for name in subject.sources]
    assert all((ROOT / name).is_file() for name in sources)


def test_pinning_ends_with_the_contest():
    usable = os.sched_getaffinity(0)
    with on_core(max(usable)):
        assert len(os.sched_getaffinity(0)) == 1
    assert os.sched_getaffinity(0) == usable

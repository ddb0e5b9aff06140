from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from stratabench import Cohort, InputError, Views
from stratabench.methods import Strata
from stratabench.numerics.embedding import own_shares
from stratabench.numerics.own_axes import without_own_axes
from stratabench.simulators import family
from stratabench.transfer.joining import join_cohorts

SMALL = {"cohorts": 3, "n": 70, "features": 100, "noise_features": 0.7}
LACKING = family(**SMALL, separation=8, lacking=1)


@pytest.fixture(scope="module")
def joined():
    return join_cohorts(LACKING)


def with_table(study, table):
    return replace(study, views=Views({"expression": table}))


def test_a_subtype_that_a_study_lacks_is_not_invented(joined):
    labels = Strata().fit(joined.views).labels_
    truth = joined.labels["truth"][labels.index]
    assert adjusted_rand_score(truth, labels) > 0.95
    assert labels[joined.studies[labels.index] == "study3"].nunique() == 2


def test_each_subtype_has_one_mean_in_all_studies_where_standardising_leaves_several(joined):
    def gap(table):
        score = table @ (table[is_lacked].mean() - table[~is_lacked].mean())
        return np.ptp(score[~is_lacked].groupby(joined.studies, observed=True).mean()) / score.std()

    is_lacked = joined.labels["truth"] == joined.labels["truth"].cat.categories[-1]
    given = joined.views.unaligned("expression")
    standardised = given.groupby(joined.studies, observed=True).transform(lambda x: (x - x.mean()) / x.std())
    assert gap(joined.views["expression"]) < gap(standardised) / 3
    first = LACKING[0].views["expression"]
    assert np.allclose(given.loc[first.index], first[given.columns])


def test_neither_the_order_of_studies_nor_a_platforms_units_matter(joined):
    first, second, third = LACKING
    rescaled = with_table(third, third.views["expression"].iloc[::-1, ::-1] * 3 - 5)
    again = join_cohorts([rescaled, second, first]).views["expression"]
    assert np.allclose(again.loc[joined.views.patients], joined.views["expression"])


def test_one_studys_split_is_no_subtype_though_it_is_one_there():
    studies = family(**SMALL, k=1, artefact=8)
    assert Strata().fit(studies[0].views).n_clusters_ == 2
    views = join_cohorts(studies).views
    assert Strata().fit(views).n_clusters_ == 1
    assert own_shares(views)["study"].tolist() == ["study1"]


@pytest.mark.parametrize(("having", "is_kept"), [(1, False), (2, True)])
def test_an_axis_stays_if_one_other_study_of_many_has_it(having, is_kept):
    rng = np.random.default_rng(0)
    studies, axis = np.arange(9).repeat(60), rng.normal(size=50)
    trait = rng.normal(size=len(studies)) * (studies < having)
    values = np.outer(trait, axis) + rng.normal(size=(len(studies), 50))
    values[0, 0] = np.nan
    cleaned = without_own_axes(values, studies)
    assert (np.nanvar(cleaned[studies == 0] @ axis) > (axis @ axis) ** 2 / 2) == is_kept
    assert np.array_equal(cleaned[studies > 0], values[studies > 0]) and np.isnan(cleaned).sum() == 1


def test_an_axis_that_another_study_has_far_less_of_is_shrunk_to_twice_that():
    rng = np.random.default_rng(0)
    studies, axis = np.arange(2).repeat(500), np.full(50, 50**-0.5)
    values = np.outer(rng.normal(size=1000) * np.where(studies, 5, 10), axis) + rng.normal(size=(1000, 50))
    first, second = (without_own_axes(values, studies) @ axis).reshape(2, -1).var(axis=1)
    assert first == pytest.approx(2 * second, rel=0.1) and second == pytest.approx(26, rel=0.15)


def test_a_study_of_one_subtype_is_not_spread_over_two():
    joined = join_cohorts(family(cohorts=3, n=100, features=200, k=2, lacking=1, seed=102))
    labels = Strata().fit(joined.views).labels_
    assert adjusted_rand_score(joined.labels["truth"][labels.index], labels) > 0.9


def test_a_patient_in_two_studies_counts_once_and_namesakes_stay_apart():
    first, second = (
        study.views["expression"] for study in family(**SMALL | {"cohorts": 2}, platform_effect=0)
    )
    namesakes = second.rename(dict(zip(second.index[:5], first.index, strict=False)))
    again = first.iloc[-4:].add_prefix("again ", axis=0)
    tables = {"a": first, "b": pd.concat([namesakes, again], join="inner")}
    found = join_cohorts([Cohort(Views({"genes": own}), name=name) for name, own in tables.items()])
    assert found.subjects.nunique() == len(first) + len(second) == len(found.views.patients) - 4
    assert {f"a:{first.index[0]}", f"b:{first.index[0]}"} <= set(found.views.patients)


def test_studies_without_common_features_are_refused():
    other = with_table(LACKING[1], LACKING[1].views["expression"].add_prefix("probe of "))
    with pytest.raises(InputError, match=r"share no view.*--annotation"):
        join_cohorts([LACKING[0], other])

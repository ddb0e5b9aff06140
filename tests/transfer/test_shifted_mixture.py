import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from stratabench.transfer.shifted_mixture import ShiftedMixture

NO_STEPS = np.empty((0, 4))


def drawn(mixes, seed, distance=6):
    """A hundred patients at each mix, whose study has its own shift and gain."""
    rng, studies = np.random.default_rng(seed), np.arange(len(mixes)).repeat(100)
    truth = np.concatenate([rng.choice(len(mix), 100, p=mix) for mix in mixes])
    points = np.eye(4)[truth] * distance / np.sqrt(2) + rng.normal(size=(len(truth), 4))
    gains, shifts = rng.uniform(0.8, 1.25, (len(mixes), 1)), rng.normal(0, 5, (len(mixes), 4))
    return ShiftedMixture.of(points * gains[studies] + shifts[studies], studies), truth


def test_in_one_study_it_is_scikit_learns_mixture():
    mixture, _ = drawn([[0.3, 0.7]], 0)
    fit, theirs = (
        mixture.best(),
        GaussianMixture(2, covariance_type="tied", random_state=0).fit(mixture.points),
    )
    assert fit.likelihood / 100 - 2 * np.log(2 * np.pi) == pytest.approx(
        theirs.score(mixture.points), abs=1e-3
    )
    assert adjusted_rand_score(fit.labels, theirs.predict(mixture.points)) == 1


@pytest.mark.parametrize("seed", range(4))
def test_studies_may_lack_different_subtypes(seed):
    mixture, truth = drawn([[0.5, 0.5, 0], [0, 0.3, 0.7], [0.4, 0.2, 0.4]], seed)
    fit = mixture.best()
    assert adjusted_rand_score(truth, fit.labels) > 0.95 and mixture.has_gaps(fit, NO_STEPS)


@pytest.mark.parametrize("seed", range(4))
def test_shifts_make_no_subtypes(seed):
    mixture, _ = drawn([[1]] * 3, seed)
    assert not mixture.best().labels.any()


@pytest.mark.parametrize("subtype", [0, 1])
def test_other_evidence_says_which_subtype_a_study_of_only_one_has(subtype):
    mixture, _ = drawn([[0.5, 0.5], [0.7, 0.3], [1, 0]], 0)
    expected = np.full((3, 2), 0.3) + 0.4 * np.eye(2)[subtype]
    mixes = mixture.mixes(mixture.matched(mixture.best(), expected).chances)
    assert mixes[2, subtype] > 0.97 and mixes[:2].min() > 0.2

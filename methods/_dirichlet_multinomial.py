"""Dirichlet multinomial mixtures of microbial communities."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from stratabench.cohort import PreparedViews, Views
from stratabench.errors import Declined
from stratabench.methods._mixture import Design, MixtureClusterer, MixtureModel, Observed
from stratabench.methods._taxon_counts import TaxonCounts
from stratabench.numerics.features import are_shares
from stratabench.numerics.mixtures import Mixture
from stratabench.numerics.regression import Z_95
from stratabench.prepare.taxa import amounts, view_of_taxa
from stratabench.settings import Count


@dataclass(frozen=True, eq=False)
class TaxonDesign(Design):
    """The `taxa` of one view that some training sample has."""

    estimator = "DirichletMultinomial"
    takes_counts = True

    view: str
    taxa: pd.Index

    def columns(self) -> dict[str, list[Any]]:
        return {self.view: list(self.taxa)}

    def observed(self, views: Views) -> Observed:
        """Other taxa are passed over, which leaves the rest Dirichlet-multinomial as they were."""
        given = amounts(views, self.view) if self.view in views.tables else pd.DataFrame()
        counts = given.reindex(index=views.patients, columns=self.taxa, fill_value=0).to_numpy(dtype=float)
        reasons = pd.Series("", views.patients, dtype=object)
        reasons[((counts % 1 != 0) | (counts < 0)).any(axis=1)] = (
            f"has values in {self.view} that count no reads"
        )
        reasons[~counts.any(axis=1)] = f"has no read of the model's taxa in {self.view}"
        kept = (reasons == "").to_numpy()
        return Observed(views.patients[kept], TaxonCounts(counts[kept]), reasons[~kept])


@dataclass(eq=False, repr=False)
class DirichletMultinomial(MixtureClusterer):
    """A mixture of Dirichlet-multinomials, fitted to one view's raw counts of taxa.

    A shallow sample says less than a deep one, so the counts need no rarefaction. Each Dirichlet parameter
    has the paper's gamma prior, with shape and rate 0.1.

    Parameters
    ----------
    n_clusters : int or None, default None
        The number of classes. None takes the k, from 1, with the highest evidence by Laplace's approximation.
    max_clusters : int, default 20
        The largest k that is tried when `n_clusters` is None. Time grows with it.
    patience : int or None, default 2
        The search stops once this many further classes have not raised the evidence. None tries every k.
    membership_covariates : str, list of str or None, default None
        Baseline variables on which the chance of each class depends, by a multinomial logit.
    starts : int, default 20
        The fewest starts at each k, half from k-means and half at random. Each is run to convergence.
    repeats : int, default 3
        Starts go on until the best fit has been found this often, up to twice `starts`.
    smallest_class : int, default 5
        A fit with a class of fewer samples is passed over for one without, if that is within 2 of its log
        posterior. 1 takes the highest posterior.
    standard_errors : bool, default True
        Whether to compute those of the classes' shares and of membership, from the observed information.
    random_state : int or None, default 0
        Seeds the starts. None gives another result on each fit.

    Attributes
    ----------
    log_likelihood_ : float
        Of the chosen model, without the prior.
    tables_ : dict of DataFrame
        `bic`, the fit indices at each k, with `log_posterior` and `laplace`; `classes`; `membership`;
        `precision`, each class's sum of Dirichlet parameters; `taxa`, each taxon's expected `share` and its
        parameter `alpha` in each class, with a 95% credible interval that takes the memberships as known.
    patient_details_ : DataFrame
        `membership_0` and so on, the posterior probabilities, and `probability`, the highest of them.

    References
    ----------
    Holmes, Harris & Quince 2012, PLoS ONE 7:e30126.
    """

    _design_type = TaxonDesign
    _takes_one_table = False
    _most_times = 2  # Optima that differ in a few samples abound, so the very best is seldom found again.

    _: KW_ONLY
    max_clusters: Count = 20

    def _learn(self, views: PreparedViews, notes: list[str]) -> tuple[TaxonDesign, Observed]:
        table = amounts(views, view := view_of_taxa(views))
        values = table.to_numpy(dtype=float)
        if (values % 1).any():
            held = "relative abundances" if are_shares(values) else "fractions"
            raise Declined(
                f"It needs raw counts, and {view!r} holds {held}, which do not say how many reads a sample "
                "has. The method enterotypes takes them."
            )
        if (is_seen := values.any(axis=0)).sum() < 2:
            raise Declined(f"It needs reads of at least two taxa in {view!r}.")
        design = TaxonDesign(view, table.columns[is_seen])
        return design, design.observed(views)

    def _estimates(self, model: MixtureModel, mixture: Mixture) -> dict[str, pd.DataFrame]:
        design, counts, k = model.design, mixture.components, model.k
        assert isinstance(design, TaxonDesign) and isinstance(counts, TaxonCounts)
        logs = mixture.split(model.optimum.parameters, k)[1]
        variances = counts.information(logs, mixture.posteriors(model.optimum.parameters, k)).variances()
        alphas, reach = np.exp(logs.reshape(k, -1)), np.exp(Z_95 * np.sqrt(variances))
        shares = alphas / alphas.sum(axis=1, keepdims=True)
        order = np.argsort(-shares.max(axis=0), kind="stable")
        estimates = {"share": shares, "alpha": alphas, "low": alphas / reach, "high": alphas * reach}
        taxa = {"taxon": design.taxa[order].repeat(k), "cluster": np.tile(np.arange(k), len(order))}
        return {
            "precision": pd.DataFrame({"cluster": range(k), "precision": alphas.sum(axis=1)}),
            "taxa": pd.DataFrame(taxa | {name: own.T[order].ravel() for name, own in estimates.items()}),
        }

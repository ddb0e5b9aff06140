import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import silhouette_score

from stratabench import Cohort, Views, simulators
from stratabench.catalog import MethodSpec
from stratabench.fitting.estimators import build_estimator
from stratabench.fitting.fit import Fit, fit_method
from stratabench.report.blocks import Picture
from stratabench.report.sections import communities, maps
from stratabench.subtypes.result import Result


def fitted(cohort, method):
    spec = MethodSpec.named(method)
    return Result(cohort, [fit_method(spec, build_estimator(spec, {}, None, 0), cohort.views)])


def arbitrary(cohort):
    labels = pd.Series(np.arange(len(cohort.views.patients)) % 3 - 1, cohort.views.patients)
    return Result(cohort, [Fit("other", {}, tuple(cohort.views.frames), labels, 0)])


def blocks(module, result):
    (section,) = module.build(result)
    return {getattr(block, "name", "text"): block for block in section.blocks}


def drawn(axes):
    scattered = sum(len(collection.get_offsets()) for collection in axes.collections)
    return scattered + sum(len(layer.get_xdata()) for layer in axes.lines)


def lacking_views():
    table = simulators.clusterlab(size=10).views["features"]
    return Cohort(Views({"a": table.iloc[:30, :200], "b": table.iloc[10:, 200:]}))


@pytest.mark.parametrize(
    "make",
    [
        lambda: simulators.categorical(n=40),
        lambda: simulators.mixed(n=40),
        lambda: simulators.trajectories(n=40),
        lambda: Cohort(Views({"constant": pd.DataFrame(np.ones((40, 2)))})),
        lacking_views,
    ],
)
def test_any_method_and_kind_of_view_gets_one_map_of_everyone(make):
    result = arbitrary(make())
    shown = blocks(maps, result)
    assert [drawn(axes) for axes in shown["map"].figure.axes] == [40]
    assert shown["map_coordinates"].frame.notna().all(axis=None)
    assert "map_3d" not in shown
    assert communities.build(result) == []


def test_a_distance_method_gets_every_map_with_its_outlier_and_shapes():
    cohort = simulators.clusterlab(k=3, size=12, features=200)
    cohort.views["features"].iloc[0] *= 3
    shown = blocks(maps, fitted(cohort, "louvain"))
    assert [drawn(axes) for name in ("map", "map_3d") for axes in shown[name].figure.axes] == [36] * 8
    assert shown["map"].figure.legends[1].get_title().get_text() == "Cluster"


def test_communities_rank_and_test_the_metadata():
    cohort = simulators.clusterlab(k=3, size=20, features=200)
    metadata = cohort.metadata.assign(
        site=cohort.labels["cluster"], barcode=pd.Categorical(cohort.labels.index)
    )
    shown = blocks(communities, fitted(replace(cohort, metadata=metadata, labels=None), "omeclust"))
    assert shown["text"] == "The most influential variable is site (NMI 1.00, p = 0.001)."
    assert shown["metadata_influence"].frame["Variable"].iloc[-1] == "barcode"
    assert shown["permanova"].frame.iloc[0][["Variable", "p"]].tolist() == ["site", 0.001]
    assert shown["communities"].frame["site: frequency"].tolist() == [1, 1, 1]
    assert drawn(shown["network"].figure.axes[0]) >= 60


@pytest.mark.parametrize("method", ["omeclust", "dbscan"])
def test_four_patients_without_metadata_can_be_drawn(method):
    result = fitted(Cohort(Views({"v": pd.DataFrame({"x": [0.0, 0, 5, 5]})})), method)
    shown = blocks(maps, result) | blocks(communities, result)
    pictures = [block for block in shown.values() if isinstance(block, Picture)]
    for picture in pictures:
        picture.figure.savefig(io.BytesIO(), format="svg")
    assert [picture.name for picture in pictures] == ["map", "map_3d", "dendrogram", "network"]


def test_the_map_of_a_slope_method_shows_slopes_and_not_levels():
    result = fitted(simulators.trajectories(n=60, offset=10), "slopes_kmedoids")
    places = blocks(maps, result)["map_coordinates"].frame
    assert silhouette_score(places[["PCoA 1", "PCoA 2", "PCoA 3"]], places["cluster"]) > 0.4

summary: The level and power of validate, and the accuracy of panel.
publish: stratabench.experiments.validation.publish
leaderboard: false
sweeps:
  # The scores model the known classes, so the method is only a placeholder.
  - &verdicts
    data: multiomics
    data.n_views: 1
    data.features: 200
    data.k: [2, 4]
    data.separation: [4, 6]
    method: random
    scores: [stratabench.experiments.validation.verdicts]
    seed: range(10)
  - data: [breast_expo, hgsoc_tcga]
    method: random
    scores: [stratabench.experiments.validation.verdicts]
    seed: range(10)
  - &null_pairs
    data: [breast_vdx, glioma_freije, ibd_prism, breastchemo_hatzis, dlbcl_rchop, hgsoc_tothill, ovarian_karlan]
    method: strata
    scores: [stratabench.experiments.validation.null_pairs]
    seed: range(7)
  # One seed gives one pair, so each k has its own seeds.
  - {<<: *null_pairs, method: kmeans, k: 2, seed: range(4)}
  - {<<: *null_pairs, method: kmeans, k: 3, seed: [4, 5, 6, 7]}
  # Families of thousands of patients, in which a pair takes five times as long.
  - &large {<<: *null_pairs, data: [amlgen_amlsg, metabric_discovery, gbsg], seed: range(2)}
  - {<<: *large, method: kmeans, k: 2, seed: 0}
  - {<<: *large, method: kmeans, k: 3, seed: 1}
  - data: [breast_expo, breast_nki, breast_vdx]
    method: strata
    scores: [stratabench.experiments.validation.basal]
  - &panels
    data: [breast_expo, tcga_bic]
    method: random
    scores: [stratabench.experiments.validation.panels]
quick:
  - {<<: *verdicts, data.n: 80, data.features: 30, data.k: 2, data.separation: 6, seed: 0}

summary: strata against the methods of each family of data, each choosing k by its own rule.
publish: stratabench.experiments.strata_families.publish
# strata was designed on other seeds, and on the real cohorts that strata_design.yaml lists under `design`.
# A competitor enters with its authors' settings and with ours, so that strata meets the better of the two.
sweeps:
  - &multiomics
    arm: multiomics
    data: [multiomics]
    data.n: 200
    data.features: 300
    data.k: [3, 6]
    data.separation: [3, 4.5]
    method: [strata, kmeans, spectral, spectral_adapted, snf, snf_adapted, nemo, nemo_adapted, pinsplus, mcca,
             lracluster, multinmf, manaclust]
    seed: [700, 701]
  - &harder {<<: *multiomics, data.k: 5, data.separation: 5.5, data.imbalance: 8, seed: [702]}
  - {<<: *harder, data.imbalance: 1, data.tail_df: 4, seed: [703]}
  - {<<: *harder, data.imbalance: 1, data.batch_effect: 5, seed: [704]}
  - {<<: *harder, data.imbalance: 1, data.disagreeing_views: 1, seed: [705]}
  - &mixed
    arm: mixed
    data: [mixed]
    data.numeric_real: 50
    data.numeric_random: 200
    data.numeric_groups: [2, 3]
    data.outcomes: false
    method: [strata, manaclust, gower_pam]
    seed: [700, 701, 702]
  - &categorical
    arm: categorical
    data: [categorical]
    data.n: 200
    data.k: [3, 7]
    data.n_real: [8, 25]
    data.n_random: 30
    data.missing: 0.2
    data.outcomes: false
    method: [strata, manaclust, kmodes, gower_pam, latent_class]
    seed: [700]
  - &clusterlab
    arm: clusterlab
    data: [clusterlab]
    data.k: [4, 6, 8]
    data.size: 20
    data.alpha: [0.05, 0.1, 0.25, 0.5, 1]
    data.outcomes: false
    method: [strata, omeclust, omeclust_release, louvain, infomap, seurat, seurat_adapted, dbscan, snnclust,
             hcmodel, hcmodel_adapted, hddc, hddc_adapted, pcareduce, pcareduce_adapted, sincell, sincell_adapted,
             sscclust]
    params.omeclust_release.metric: euclidean
    seed: [700]
  - &trajectories
    arm: trajectories
    data: [trajectories]
    data.k: [3, 5]
    data.visits: 4
    data.noise: [0.1, 0.2]
    data.outliers: [0, 0.05]
    data.hazard_ratio: 1
    landmark: none
    method: [strata, slopes_kmedoids, slopes_kmeans, slopes_kernel_kmeans, slopes_fuzzy, levels_kmeans,
             trajectory_mixture]
    seed: [700]
  - {<<: *trajectories, data.k: 3, data.visits: 3, data.noise: 0.15, data.outliers: 0, data.missed: [0, 0.1],
     data.mistiming: 0.3, seed: [701, 702]}
  - arm: real tables
    data: [breast_wisconsin, byar_prostate, dermatology, heart_cleveland, house_votes, soybean, zoo]
    method: [strata, manaclust, gower_pam, latent_class]
  - arm: real distances
    data: [hmp1ii, tissues189]
    method: [strata, omeclust, louvain, infomap, dbscan]
  - arm: real tumours
    data: [tcga_acc, tcga_lgg, tcga_cesc124]
    data.without: [[mutation]]
    method: [strata, kmeans, spectral, spectral_adapted, snf, snf_adapted, nemo, nemo_adapted, mcca, lracluster,
             manaclust]
  - arm: real time course
    data: [yeast_cell_cycle]
    method: [strata, slopes_kmedoids, slopes_kmeans, levels_kmeans]
quick:
  - {<<: *clusterlab, data.k: 4, data.size: 10, data.alpha: [0.5, 1], method: [strata, louvain]}

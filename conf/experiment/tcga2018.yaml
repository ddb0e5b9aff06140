summary: The ten-cancer benchmark on its original files, which "stratabench fetch tcga" downloads.
publish: stratabench.experiments.tcga.publish
sweeps:
  - &all_views
    arm: all views
    data:
      [tcga2018_aml, tcga2018_bic, tcga2018_coad, tcga2018_gbm, tcga2018_kirc, tcga2018_lihc, tcga2018_lusc,
       tcga2018_skcm, tcga2018_ov, tcga2018_sarc]
    data.prepare: false
    method:
      [strata, strata_partition, manaclust, kmeans, spectral, snf, nemo, pins, pinsplus, mcca, mcca_2018,
       lracluster, multinmf, random, view_pattern]
    params.pinsplus.max_clusters: 15
    # The 2018 benchmark's settings, where they are not SNFtool's.
    params.snf.neighbours: null
    params.snf.squared: true
    params.snf.rounds: 30
    params.snf.max_clusters: 15
    params.snf.k_rule: rotation
    enrichment:
      [age_at_initial_pathologic_diagnosis, gender, pathologic_T, pathologic_N, pathologic_M, pathologic_stage]
    seed: [0, 1, 2, 3, 4]
  - <<: *all_views
    arm: all patients
    patients: all
    method: [strata, strata_partition, manaclust, nemo, random, view_pattern]
  - <<: *all_views
    arm: with clinical
    data.use_metadata: true
    method: [manaclust]
  - <<: *all_views
    arm: one view
    data.alone: [expression, methylation, mirna]
    seed: [0]
quick:
  - &quick {arm: all views, data: [acc], data.without: [[mutation]], method: [strata, strata_partition, manaclust, nemo, random]}
  - {<<: *quick, arm: all patients, patients: all}
  - {<<: *quick, arm: with clinical, data.use_metadata: true, method: [manaclust]}
  - {<<: *quick, arm: one view, data.alone: [expression, mirna]}

summary: How well predict assigns patients whom the fit never saw.
publish: stratabench.experiments.predict.publish
leaderboard: false
sweeps:
  - &simulated
    arm: simulated
    data: [multiomics, categorical]
    data.n: 300
    patients: all
    method: strata
    enrichment: []
    scores: [stratabench.experiments.predict.against_truth]
    seed: range(5)
  - {<<: *simulated, data: trajectories, data.offset: 0.2, landmark: none}
  - {<<: *simulated, data: mixed, data.n: 500, data.numeric_random: 1000, method: manaclust}
  - arm: simulated
    data: clusterlab
    data.k: 4
    data.size: 75
    method: strata
    enrichment: []
    scores: [stratabench.experiments.predict.against_truth]
    seed: range(5)
  - &real
    arm: real
    data: [tcga_bic, tcga_lgg]
    patients: all
    method: strata_partition
    enrichment: []
    scores: [stratabench.experiments.predict.against_everyone]
    seed: range(3)
  # Every cohort with expression of named genes, apart from tissues189, which mixes tissues.
  - &tissues
    arm: tissues
    data:
      [acc, batch_bladder, batch_stemcells, breast_expo, breast_nki, breast_vdx, breastchemo_hatzis,
       breastchemo_top, dlbcl_chop, dlbcl_rchop, glioma_ducray, glioma_freije, glioma_joo, glioma_nutt,
       glioma_phillips, hgsoc_bentink, hgsoc_bonome, hgsoc_crijns, hgsoc_pils, hgsoc_tcga, hgsoc_tothill,
       hgsoc_yoshihara, ovarian_karlan, ovarian_marchini, rosmap, tcga_acc, tcga_aml, tcga_bic, tcga_bic348,
       tcga_blca, tcga_cesc124, tcga_coad, tcga_gbm, tcga_hnsc, tcga_kirc, tcga_kirp, tcga_lgg, tcga_lihc,
       tcga_luad, tcga_lusc, tcga_ov, tcga_paad, tcga_read, tcga_skcm, tcga_stad, tcga_ucs, tcga_uvm]
    data.views: [[expression]]
    data.most_patients: 200
    method: pca_kmeans
    k: 3
    adjust: none
    enrichment: []
    scores: [stratabench.experiments.tissues.to_every_cohort]
quick:
  - {<<: *simulated, data: multiomics, data.n: 100, seed: 0}
  - {<<: *real, data: acc, seed: 0}
  - {<<: *tissues, data: acc, scores: [stratabench.experiments.tissues.to_bladder]}

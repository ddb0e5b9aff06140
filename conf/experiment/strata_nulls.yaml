summary: How often strata answers k = 1 on one population, and whether it still finds subtypes in tumours.
publish: stratabench.experiments.strata_nulls.publish
sweeps:
  - &independent
    arm: independent
    data: stratabench.experiments.strata_nulls.one_population
    data.kind: [normal, skewed, heavy_tailed, counts, binary, categorical, mixed, distance, visits]
    data.features: 60
    data.n: [50, 300]
    patients: all
    method: [strata]
    seed: [90000, 90001, 90002, 90003, 90004]
  - {<<: *independent, arm: correlated, data.factors: 2,
     seed: [90100, 90101, 90102, 90103, 90104]}
  - {<<: *independent, arm: correlated, data.factors: 15, data.features: 200, data.n: 200,
     seed: [90200, 90201, 90202, 90203, 90204]}
  - {<<: *independent, arm: missing views, data.kind: [normal, skewed, heavy_tailed, counts, binary, categorical, mixed],
     data.factors: 4, data.n: 200, data.missing_views: 0.3,
     seed: [90300, 90301, 90302, 90303, 90304]}
  - {<<: *independent, arm: flat trait, data.factors: 1, data.spread: flat, data.n: 200,
     seed: [90400, 90401, 90402, 90403, 90404]}
  - {<<: *independent, arm: three flat traits, data.factors: 3, data.spread: flat, data.n: 200,
     seed: [90500, 90501, 90502, 90503, 90504]}
  - {<<: *independent, arm: three skewed traits, data.factors: 3, data.spread: skewed, data.n: 200,
     seed: [90600, 90601, 90602, 90603, 90604]}
  - arm: tumours
    data: [amlgen_amlsg, amlgen_ncri, cll, breast_vdx, tcga_lgg, tcga_bic, tcga_sarc, tcga_uvm, tcga_acc, tcga_cesc124]
    enrichment: []
    patients: all
    method: [strata]
quick:
  - {<<: *independent, data.kind: [normal, counts], data.n: 50, seed: [0, 1]}
  - {<<: *independent, arm: flat trait, data.kind: normal, data.factors: 1, data.spread: flat, data.n: 50, seed: [0]}
  - {arm: tumours, data: [acc], data.without: [[mutation]], method: [strata]}

summary: What two views of noise, and the loss of 30% of each view's patients, cost strata and NEMO.
publish: stratabench.experiments.strata_robustness.publish
sweeps:
  - &intact
    arm: intact
    data: [multiomics]
    data.separation: [4.5, 6]
    data.hazard_ratio: 1
    patients: all
    method: [strata, nemo, nemo_adapted]
    seed: [700, 701, 702, 703, 704, 705, 706, 707]
  - {<<: *intact, arm: noise views, data.noise_views: 2}
  - {<<: *intact, arm: missing views, data.missing_views: 0.3}
quick:
  - &small {<<: *intact, data.n: 60, data.features: 100, data.separation: 8, seed: [0]}
  - {<<: *small, arm: noise views, data.noise_views: 2}
  - {<<: *small, arm: missing views, data.missing_views: 0.3}

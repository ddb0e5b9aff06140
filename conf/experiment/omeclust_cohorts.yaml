summary: omeClust on the paper's microbiome and tissue data, beside the comparators that take distances.
publish: stratabench.experiments.omeclust_cohorts.publish
sweeps:
  - &cohorts
    data: [hmp1ii, tissues189]
    method: [omeclust, omeclust_release, louvain, infomap, dbscan, snnclust, sincell, sincell_adapted]
    params.omeclust.resolution: [low, medium, high]
    params.omeclust_release.resolution: [low, medium, high]
    params.omeclust.pass_outliers: false
    data.prepare: false
    seed: [0]
quick:
  - {<<: *cohorts, data: [clusterlab], data.size: 10, data.outcomes: false}

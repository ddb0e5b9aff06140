summary: Whether clustering several cohorts together invents subtypes, shares one study's split, or fills in a subtype that a study lacks.
publish: stratabench.experiments.family_nulls.publish
leaderboard: false
sweeps:
  - &none
    arm: no subtypes, independent features
    data: family
    data.cohorts: 3
    data.n: 100
    data.features: 200
    data.k: 1
    method: [strata]
    enrichment: []
    scores: [stratabench.experiments.family_nulls.invented]
    seed: [7000, 7001, 7002, 7003, 7004, 7005, 7006, 7007, 7008, 7009,
           7010, 7011, 7012, 7013, 7014, 7015, 7016, 7017, 7018, 7019]
  - {<<: *none, arm: "no subtypes, continuous traits", data.factors: 4}
  - {<<: *none, arm: "no subtypes, two cohorts", data.factors: 2, data.cohorts: 2,
          seed: [7100, 7101, 7102, 7103, 7104, 7105, 7106, 7107, 7108, 7109]}
  - &real
    arm: no subtypes, copulas of real cohorts
    data: stratabench.experiments.family_nulls.copulas
    data.family: [hgsoc, glioma, ovarian]
    method: [strata]
    enrichment: []
    scores: [stratabench.experiments.family_nulls.invented]
    seed: [7200, 7201, 7202, 7203]
  - &split {<<: *none, arm: one study's split, data.artefact: [5, 10], seed: [7300, 7301, 7302, 7303, 7304]}
  - {<<: *split, data.artefact: 10, data.k: 3}
  - &lacking {<<: *none, arm: a subtype is lacking, data.lacking: 1, data.k: 3, data.separation: [5, 6, 8],
              seed: [7300, 7301, 7302, 7303, 7304, 7305, 7306, 7307, 7308, 7309,
                     7310, 7311, 7312, 7313, 7314, 7315, 7316, 7317, 7318, 7319]}
  - {<<: *lacking, data.k: 2, data.separation: 6}
  - {<<: *real, arm: a published class is taken out, data: stratabench.experiments.family_nulls.without_class,
     data.family: hgsoc, data.study: [hgsoc_tothill, hgsoc_bonome], data.lacked: [MES, PRO, IMR, DIF], seed: 0}
  - {arm: no class is taken out, data: hgsoc, patients: all, method: [strata], enrichment: [],
     scores: [stratabench.experiments.family_nulls.strays]}
quick:
  - &small {<<: *none, data.cohorts: 2, data.n: 40, data.features: 30, seed: 0}
  - {<<: *small, arm: one study's split, data.artefact: 10}
  - {<<: *small, arm: a subtype is lacking, data.cohorts: 3, data.k: 3, data.lacking: 1, data.separation: 10}

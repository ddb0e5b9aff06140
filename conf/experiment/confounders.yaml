summary: Whether the default removes a batch that it would otherwise report as subtypes, and only then.
publish: stratabench.experiments.confounders.publish
sweeps:
  - &batched
    arm: subtypes
    data: [batched]
    data.shift: [0, 0.3, 1]
    adjust: [[auto], [none]]
    method: [strata]
    seed: range(20)
  # One seed gives the same noise at every setting, so each has its own seeds.
  - &alone {<<: *batched, arm: batch alone, data.k: 1, data.shift: 0.3, data.batches: 2, seed: range(25)}
  - {<<: *alone, data.batches: 5, seed: "range(25, 50)"}
  - {<<: *alone, data.shift: 1, seed: "range(50, 75)"}
  - {<<: *alone, data.shift: 1, data.batches: 5, seed: "range(75, 100)"}
  - arm: real
    data: [batch_stemcells, batch_bladder, batch_crc_microbiome, hgsoc_tcga, hgsoc_tothill, hgsoc_bonome, breast_nki, breast_vdx]
    adjust: [[auto], [none]]
    method: [strata]
quick:
  - {<<: *batched, data.n: 60, data.features: 40, data.shift: [0, 1], seed: [0, 1]}
  - {<<: *batched, arm: batch alone, data.n: 60, data.features: 40, data.k: 1, data.shift: 1, seed: [0]}
  - {arm: real, data: [batch_bladder], adjust: [[auto], [none]], method: [strata]}

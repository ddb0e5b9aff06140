summary: How often the joint latent class model's p is small where the early visits hold no signal.
publish: stratabench.experiments.joint_nulls.publish
leaderboard: false
sweeps:
  # The score fits the joint model itself, so the method is only a placeholder.
  - &nulls
    data: stratabench.experiments.joint_nulls.null_cohort
    data.setting: [two classes, unequal censoring, late classes, late signal]
    method: random
    landmark: 2.5
    enrichment: []
    scores: [stratabench.experiments.joint_nulls.false_positive]
    seed: range(400)
quick:
  - {<<: *nulls, data.setting: [late signal], seed: 0}

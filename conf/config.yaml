# The settings of `stratabench run`. docs/comparing-methods.md explains each.
data: acc           # A simulator, a cohort, a list of them, or `folder` with data.path=DIR.
method: [kmeans, spectral, snf, nemo, strata, random]
params: {}          # params.METHOD.NAME=VALUE
seed: 0
k: auto             # auto, known, shared or a number
patients: complete  # complete or all
landmark: auto      # auto, none or a time
adjust: auto        # auto, none, or the metadata whose effect to remove
scores: []          # Further scores, such as cox, replication or stability.
refits: null        # For stability (by default 20), seeds and nulls (5).
enrichment: null    # The metadata variables to test; by default all that are not technical.
arm: null           # A free tag, which becomes a column of scores.tsv.

experiment: null
size: full          # full or quick
publish_to: null    # A folder for the experiment's tables, pictures and claims.
reference: auto     # auto, all or none: which of the suite's fits take their reference scores.

out: null           # By default a folder in results/runs/, named after the settings.
timeout: 3600       # Seconds per fit.
memory_gb: null     # Per fit; by default four fifths of the machine's memory.
jobs: null          # Fits at once; by default the cores, divided by `threads`.
threads: 1          # Per fit.
tracking: true
report: true

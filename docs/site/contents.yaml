# The site's pages, by their paths in the repository, under the headings of its sidebar.
pages:
  Examples:
    - docs/tutorial
    - docs/several-cohorts
    - docs/benchmark-your-method
    - docs/reproduce-a-paper
  Your cohort:
    - docs/which-method
    - docs/your-own-cohort
    - docs/file-formats
    - docs/named-formats
    - docs/preparation
    - docs/choosing-k
    - docs/guided
    - docs/report
    - docs/validation
  Benchmarks:
    - docs/comparing-methods
    - docs/adding-a-method
    - docs/cohorts
    - docs/suite
    - docs/leaderboard
    - docs/scores
  Methods:
    - docs/methods
    - docs/strata
    - docs/manaclust
    - docs/omeclust
    - docs/trajectories
    - docs/mixtures
    - docs/microbiome
  Results:
    - docs/gallery
    - results/README
    - docs/speed
  For programmers:
    - docs/api
    - reference/index
    - docs/architecture
    - CONTRIBUTING
    - CHANGELOG

# The packages whose names are public. Each name gets a page of the API reference.
api:
  - stratabench
  - stratabench.methods
  - stratabench.evaluation
  - stratabench.validation
  - stratabench.simulators
  - stratabench.prepare
  - stratabench.files
  - stratabench.scores
  - stratabench.runner

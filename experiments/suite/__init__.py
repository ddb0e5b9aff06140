"""Every method on every real cohort at hand, by each kind of evidence."""

from stratabench.experiments.study import Published, Study
from stratabench.experiments.suite import checks, no_subtypes, strata_targets, tables, verdicts
from stratabench.experiments.suite.evidence import SURVIVAL_CAP, SuiteScores
from stratabench.report.leaderboard.ranking_table import HOW_RANKED, HOW_TUNED
from stratabench.report.leaderboard.variants import HOW_PAIRED
from stratabench.report.run.findings import Answer, Heading, Procedure


def publish(study: Study) -> Published:
    evidence = SuiteScores(study.scores)
    main, *others = evidence.tracks
    ranked = verdicts.verdict_table(evidence)
    variants = tables.variants(evidence, main)
    leaders = ranked.loc[(ranked["cohorts"] == main) & ranked["headline"].astype(bool), "verdict"]
    overview = [tables.extent(evidence), *leaders]
    own_places = verdicts.standings(evidence, study.named)
    return [
        *([*own_places, *overview] if own_places else map(Answer, overview)),
        Heading("Rankings"),
        *tables.figures(evidence, main),
        *tables.leaderboard(evidence),
        *tables.for_paper(evidence, study.named),
        Heading("How the methods were scored"),
        Procedure(
            "Agreement is the adjusted Rand index (ARI), averaged over a cohort's sets of known classes. It "
            "was scored at each method's own k, and at the same k for all: the number of the first set of "
            "known classes, or 3. Replication is the ARI between labels carried to another cohort of the "
            "family and that cohort's own. Survival is −log10 of the log-rank p, capped at "
            f"{SURVIVAL_CAP} a cohort. Omics, clinical tables and visits were ranked apart. {HOW_RANKED}"
        ),
        *([Procedure(HOW_TUNED), Procedure(HOW_PAIRED), *variants] if variants else []),
        "Every method gets the same patients: those with every view, and a subsample of 300 in a larger "
        "cohort. Ranks compare like with like, and mean scores do so only over the same families.",
        Heading("Mean scores"),
        *(table for track in (main, *others) for table in tables.means(evidence, track)),
        Heading("Cohorts without subtypes"),
        *no_subtypes.claims_of_subtypes(evidence),
        Heading("Details, and checks of the suite itself"),
        *tables.details(evidence, ranked),
        *checks.tuning(evidence),
        # That is a study of the suite itself, which the author of one method need not wait for.
        *([] if study.named else checks.coverage(evidence, draws=20 if study.quick else 1000)),
        *checks.separation(evidence),
        *checks.power(evidence),
        *strata_targets.claims(evidence),
        *strata_targets.added_cancers(evidence),
    ]

# Usage: Rscript survdiff.R TABLE.tsv PERMUTATIONS. Prints the seconds and the chi-square of the observed groups.
arguments <- commandArgs(trailingOnly = TRUE)
library(survival)
table <- read.delim(arguments[1])
outcome <- Surv(table$time, table$event)
observed <- survdiff(outcome ~ table$group)$chisq
seconds <- system.time(
  for (i in seq_len(as.integer(arguments[2]))) {
    permuted <- sample(table$group)
    survdiff(outcome ~ permuted)
  }
)[["elapsed"]]
cat(seconds, sprintf("%.12g", observed), "\n")

# Fits the choice sets in a CSV file: one row for each alternative, with `set`, `cluster`, `chosen` and the terms.
# Prints each term's estimate and clustered standard error.
suppressPackageStartupMessages(library(survival))
sets <- read.csv(commandArgs(trailingOnly = TRUE)[1])
terms <- setdiff(names(sets), c("set", "cluster", "chosen"))
model <- reformulate(c(terms, "strata(set)"), "chosen")
fit <- clogit(model, sets, cluster = cluster, method = "breslow", eps = 1e-11)
cat(sprintf("%.12g", c(coef(fit), sqrt(diag(vcov(fit))))), "\n")

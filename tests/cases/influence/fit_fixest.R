# Prints the "influence" entry of expected.json, from a panel built here without chirplab.
# Usage: Rscript fit_fixest.R DIR
library(fixest)
setFixest_notes(FALSE)
folder <- commandArgs(TRUE)[1]
follows <- read.csv(file.path(folder, "follows.csv"))
scores <- read.csv(file.path(folder, "scores.csv"))

agents <- sort(unique(scores$agent))
n_weeks <- max(scores$week, follows$week)
X <- matrix(NA, length(agents), n_weeks)
X[cbind(match(scores$agent, agents), scores$week)] <- scores$score
X <- t(apply(X, 1, function(x) approx(seq_along(x), x, seq_along(x), "constant", rule = 2)$y))
ties <- cbind(match(follows$follower, agents), match(follows$followee, agents))

panel <- do.call(rbind, lapply(2:n_weeks, function(week) {
  A <- matrix(0, length(agents), length(agents))
  A[na.omit(ties[follows$week < week, , drop = FALSE])] <- 1
  diag(A) <- 0
  two_steps <- (A %*% A > 0) & !A
  diag(two_steps) <- FALSE
  before <- X[, week - 1]
  data.frame(
    agent = agents, week = week, change = X[, week] - before, self = before,
    peer = drop(A %*% before) / rowSums(A), instrument = drop(two_steps %*% before) / rowSums(two_steps)
  )
}))

as_json <- function(values) paste0("{", paste0('"', names(values), '": ', values, collapse = ", "), "}")

fit <- function(first_week, last_week, method) {
  rows <- subset(panel, week >= first_week & week <= last_week & !is.na(peer))
  if (method == "iv") rows <- subset(rows, !is.na(instrument))
  rows <- rows[rows$agent %in% rows$agent[duplicated(rows$agent)], ]
  for (name in c("change", "self", "peer")) rows[[name]] <- drop(scale(rows[[name]]))
  formula <- switch(method,
    ols = change ~ self + peer | agent + week,
    iv = change ~ self | agent + week | peer ~ instrument
  )
  model <- feols(formula, rows, cluster = ~agent, fixef.rm = "none", fixef.tol = 1e-10)
  term <- function(name) as_json(setNames(coeftable(model)[name, -3], c("estimate", "std_error", "p_value")))
  values <- list(
    first_week = first_week, last_week = last_week, method = dQuote(method, FALSE), n_obs = nobs(model),
    self = term("self"), peer = term(if (method == "iv") "fit_peer" else "peer")
  )
  if (method == "iv") {
    tests <- fitstat(model, ~ ivwald1 + ivf1 + wh)
    values$first_stage_f <- tests[[1]]$stat
    values$first_stage_f_iid <- tests[[2]]$stat
    values$wu_hausman_p <- tests$wh$p
  }
  as_json(values)
}

fits <- mapply(fit, rep(c(1, 9, 1), each = 2), rep(c(8, 16, 16), each = 2), c("ols", "iv"))
cat("[", paste(fits, collapse = ",\n"), "]\n")

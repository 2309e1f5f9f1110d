# A formation or persistence STERGM by tergm's conditional likelihood, on a roster that grows.
#
# Called the obvious way, tergm fits another model. So:
# - it reads covariates from the network transitioned TO, so wave t + 1 carries those of week t;
# - it matches vertices by position, so every wave has the whole roster, in one order;
# - it keeps absent actors at risk, so their pairs are blocked;
# - it lets the pairs that the model says nothing about vary, so they are fixed.

PRESENT <- "chirplab.present"

# wave: list(follower, followee, present, directed, vertex = named list, pair = named list of vectors by column)
as_network <- function(wave) {
  size <- length(wave$present)
  nw <- network::network.initialize(size, directed = !isFALSE(wave$directed))
  nw <- network::add.edges(nw, as.list(wave$follower), as.list(wave$followee))
  nw <- network::set.vertex.attribute(nw, PRESENT, wave$present)
  for (name in names(wave$vertex)) nw <- network::set.vertex.attribute(nw, name, wave$vertex[[name]])
  for (name in names(wave$pair)) nw <- network::set.network.attribute(nw, name, matrix(wave$pair[[name]], size))
  nw
}

is_term <- function(name) {
  suppressMessages(library(tergm))
  length(do.call(utils::getAnywhere, list(paste0("InitErgmTerm.", name)))$objs) > 0
}

# terms: for each, list(name, arguments). The formula is built from values; no text is parsed.
model_formula <- function(model, terms, home) {
  calls <- lapply(terms, function(term) as.call(c(as.name(term$name), term$arguments)))
  inner <- call("~", Reduce(function(left, right) call("+", left, right), calls))
  eval(call("~", quote(series), call(if (model == "formation") "Form" else "Persist", inner)), home)
}

pairs_at_risk <- function(model, series) {
  old <- network::as.edgelist(network::get.network.attribute(series, ".PrevNet"))
  if (model == "persistence") return(~ fixallbut(old))
  all_present <- all(network::get.vertex.attribute(series, PRESENT) == 1)
  with_absent <- if (network::is.directed(series)) 1:3 else 1:2 # every kind of pair but the last
  if (nrow(old) == 0) return(if (all_present) ~. else ~ blocks(PRESENT, levels2 = with_absent))
  if (all_present) ~ fixedas(old) else ~ fixedas(old) + blocks(PRESENT, levels2 = with_absent)
}

fit_stergm <- function(waves, model, terms, method, seed) {
  warnings <- character()
  remember <- function(warning) {
    about_solver <- grepl("Rglpk", conditionMessage(warning), fixed = TRUE) # harmless, and on every first fit
    if (!about_solver) warnings <<- c(warnings, conditionMessage(warning))
    invokeRestart("muffleWarning")
  }
  # When ergm runs out of iterations it only sends a message, and returns its last values as a good fit.
  converged <- TRUE
  listen <- function(message) {
    if (grepl("did not converge", conditionMessage(message), fixed = TRUE)) converged <<- FALSE
  }
  fit <- function() {
    library(tergm)
    series <- NetSeries(lapply(waves, as_network))
    fitted <- tergm(
      model_formula(model, terms, environment()),
      constraints = pairs_at_risk(model, series),
      estimate = method,
      eval.loglik = TRUE,
      control = control.tergm(seed = seed)
    )
    list(
      names = sub("^(Form|Persist)(\\(1\\))?~", "", names(coef(fitted))),
      estimates = unname(coef(fitted)),
      errors = unname(sqrt(diag(vcov(fitted)))),
      log_likelihood = as.numeric(logLik(fitted)),
      failed = !converged || isTRUE(fitted$failure),
      warnings = warnings
    )
  }
  tryCatch(
    suppressMessages(withCallingHandlers(fit(), warning = remember, message = listen)),
    error = function(error) list(error = conditionMessage(error))
  )
}

# The R half of r_peer.py: evaluates each line of standard input and answers with one line.
library(rpart)
set.seed(0)
exchange <- commandArgs(trailingOnly = TRUE)[1]

receive <- function(rows, kinds, classes) {
  source <- file(exchange, "rb")
  on.exit(close(source))
  column <- function() readBin(source, "double", rows)
  columns <- lapply(strsplit(kinds, "")[[1]], function(kind) {
    values <- column()
    if (kind == "n") return(values)
    # By way of integers, because a NaN would become a level.
    levels <- factor(as.integer(values))
    if (kind == "f") levels else as.character(levels)
  })
  names(columns) <- paste0("x", seq_along(columns))
  columns$y <- if (classes > 0) factor(column(), levels = seq_len(classes) - 1) else column()
  rows_sent <<- list2DF(columns)
  row_weights <<- column()
  if (length(row_weights) == 0) row_weights <<- NULL
  rows
}

receive_folds <- function(rows) {
  folds <<- as.integer(readBin(exchange, "double", rows))
  rows
}

split_rows <- function(count) {
  train <<- rows_sent[seq_len(count), ]
  test <<- rows_sent[-seq_len(count), ]
  count
}

with_factors <- function(table) {
  table[] <- lapply(table, function(column) if (is.character(column)) factor(column) else column)
  table
}

grow_rpart <- function(table, split, ..., keep = FALSE) {
  table <- with_factors(table)
  weights <- row_weights
  method <- if (is.factor(table$y)) "class" else "anova"
  if (split == "poisson") {
    # rpart takes the exposure and the count as two columns of the target.
    exposure <- if (is.null(weights)) rep(1, nrow(table)) else weights
    table$y <- cbind(exposure, table$y * exposure)
    weights <- NULL
    method <- "poisson"
  }
  arguments <- list(y ~ ., quote(table), weights = weights, method = method, x = keep, y = keep,
                    control = rpart.control(maxcompete = 0, ...))
  if (method == "class") arguments$parms <- list(split = split)
  do.call(rpart, arguments)
}

# A negative cp keeps splits that leave the error rate as it is, as the other learners do.
# With no surrogate at all, rpart would drop the rows that have a missing value and do less work.
plain_rpart <- function(table, split, depth, leaf) {
  grow_rpart(table, split, cp = -1, xval = 0, maxsurrogate = as.integer(anyNA(table)),
             maxdepth = depth, minbucket = leaf, minsplit = 2 * leaf)
}

# Surrogates are slow to find and matter only where values are missing.
validated_rpart <- function(table, xval = folds, ...) {
  grow_rpart(table, "gini", cp = 1e-4, xval = xval, maxsurrogate = if (anyNA(table)) 5 else 0, ...)
}

# rpart prunes classes by the error rate. For two classes, a regression tree on 0 and 1 has Gini's
# splits and is pruned by the Brier score. For more, the Brier score chooses among rpart's subtrees.
rpart_for_brier <- function(table) {
  classes <- nlevels(table$y)
  if (classes == 2) {
    table$y <- as.integer(table$y) - 1
    return(prune_within(validated_rpart(table), 0))
  }
  model <- validated_rpart(table, xval = 0, keep = TRUE)
  if (nrow(model$cptable) == 1) return(model)
  held_out <- xpred.rpart(model, xval = folds, return.all = TRUE)
  seen <- seq_len(max(as.integer(table$y)))
  truth <- outer(as.integer(table$y), seen, "==")
  brier <- apply(held_out[, , 1 + seen], 2, function(counts) {
    mean((counts / rowSums(counts) - truth)^2)
  })
  prune(model, cp = model$cptable[which.min(brier), "CP"])
}

# As above, two classes become 0 and 1, so that the subtrees are the best for the Brier score.
rpart_to_prune <- function(table) {
  if (nlevels(table$y) == 2) table$y <- as.integer(table$y) - 1
  validated_rpart(table, xval = 0)
}

prune_to <- function(model, leaves) {
  path <- model$cptable
  prune(model, cp = path[max(which(path[, "nsplit"] < leaves)), "CP"])
}

prune_within <- function(model, standard_errors) {
  path <- model$cptable
  if (nrow(path) == 1) return(model)
  best <- which.min(path[, "xerror"])
  good <- path[, "xerror"] <= path[best, "xerror"] + standard_errors * path[best, "xstd"]
  prune(model, cp = path[which(good)[1], "CP"])
}

describe <- function(model, table) {
  table <- with_factors(table)
  if (inherits(model, "rpart")) {
    values <- predict(model, table)
    leaves <- sum(model$frame$var == "<leaf>")
  } else {
    values <- predict(model, table, type = if (is.factor(table$y)) "prob" else "response")
    leaves <- partykit::width(model)
  }
  if (is.factor(table$y) && !is.matrix(values)) {
    values <- cbind(1 - values, values)
  } else if (is.factor(table$y)) {
    # A class that training never saw may have no column.
    shares <- matrix(0, nrow(table), nlevels(table$y))
    shares[, match(colnames(values), levels(table$y))] <- values
    values <- shares
  }
  writeBin(as.double(values), exchange)
  leaves
}

requests <- file("stdin", "r")
while (length(request <- readLines(requests, 1)) > 0) {
  value <- eval(str2lang(request), globalenv())
  cat(if (is.atomic(value)) value else "done", "\n")
  flush(stdout())
}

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

split_rows <- function(count) {
  train <<- rows_sent[seq_len(count), ]
  test <<- rows_sent[-seq_len(count), ]
  count
}

with_factors <- function(table) {
  table[] <- lapply(table, function(column) if (is.character(column)) factor(column) else column)
  table
}

grow_rpart <- function(table, split, ...) {
  parms <- if (is.factor(table$y)) list(split = split)
  rpart(y ~ ., with_factors(table), weights = row_weights, parms = parms, y = FALSE,
        control = rpart.control(maxcompete = 0, ...))
}

# A negative cp keeps splits that leave the error rate as it is, as the other learners do.
# With no surrogate at all, rpart would drop the rows that have a gap and do less work.
plain_rpart <- function(table, split, depth, leaf) {
  grow_rpart(table, split, cp = -1, xval = 0, maxsurrogate = as.integer(anyNA(table)),
             maxdepth = depth, minbucket = leaf, minsplit = 2 * leaf)
}

# Surrogates are slow to find and matter only where there are gaps.
validated_rpart <- function(table) {
  grow_rpart(table, "gini", cp = 1e-4, xval = 10, maxsurrogate = if (anyNA(table)) 5 else 0)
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
  if (is.factor(table$y)) {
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

# R's objects as the arrays and labels that the engine takes.

# Each source is the path of a file, or a set of values. `code` is the model's text.
data_sources <- function(data, code, quiet) {
  if (is.null(data)) return(list())
  if (is.character(data)) return(as.list(utf8(path.expand(data))))
  if (is.data.frame(data)) return(list(table_values(data, code, quiet)))
  if (is.environment(data)) data <- as.list(data)
  if (!is.list(data)) refuse("`data` must be a named list, a data frame or the path of a file")
  data <- unclass(data)
  is_named <- nzchar(names(data) %||% character(length(data)))
  is_table <- vapply(data, is.data.frame, NA)
  if (!all(is_named | is_table)) {
    refuse("element ", which(!(is_named | is_table))[1], " of `data` has no name")
  }
  # A data frame of numbers under a name is a matrix, as in rstan and jagsUI.
  is_table[is_table] <- !is_named[is_table] | !vapply(data[is_table], holds_numbers, NA)
  columns <- unlist(lapply(data[is_table], names))
  for (name in setdiff(names(data)[is_table & is_named], columns)) {
    refuse_if_used(name, code, "is a data frame with columns that are not numbers, so no matrix")
  }
  tables <- lapply(unname(data[is_table]), table_values, code, quiet)
  c(tables, if (!all(is_table)) list(named_values(data[!is_table], code, quiet)))
}

# In BUGS, what is left out of the data becomes an unknown, and the posterior is then the prior.
refuse_if_used <- function(name, code, fault) {
  comments <- "(?s)/\\*.*?\\*/|(//|#)[^\n]*"
  code <- gsub(comments, " ", paste(code, collapse = "\n"), perl = TRUE, useBytes = TRUE)
  # A word before a parenthesis is a function.
  words <- gregexpr("[A-Za-z][\\w.]*+(?!\\s*\\()", code, perl = TRUE, useBytes = TRUE)
  if (name %in% regmatches(code, words)[[1]]) {
    refuse("the model uses ", quoted(name), ", which ", fault)
  }
}

holds_numbers <- function(table) all(vapply(table, function(x) is.numeric(x) || is.logical(x), NA))

table_values <- function(table, code, quiet) {
  row_names <- attr(table, "row.names")
  values <- named_values(as.list(table), code, quiet)
  c(values, list(is_table = TRUE, row_names = if (is.character(row_names)) utf8(row_names)))
}

# What cannot be data is left out, since a model need not use all that it is given.
named_values <- function(values, code, quiet) {
  refuse_repeats(names(values))
  entries <- lapply(values, entry)
  is_unusable <- vapply(entries, is.null, NA)
  for (name in names(values)[is_unusable & !vapply(values, is.function, NA)]) {
    fault <- "is neither a rectangular array of numbers nor a vector of labels"
    refuse_if_used(name, code, if (is.null(values[[name]])) "is NULL" else fault)
  }
  if (!quiet && any(is_unusable)) {
    unusable <- quoted(names(values)[is_unusable])
    note("unusable_data", "Left out, as neither labels nor a rectangular array: ", unusable, ".")
  }
  entries <- entries[!is_unusable]
  list(entries = stats::setNames(entries, utf8(names(entries))))
}

entry <- function(x) {
  if (is.character(x) && length(dim(x)) < 2) {
    return(list(labels = utf8(x)))
  }
  if (is.factor(x) && length(dim(x)) < 2) {
    x <- factor(x, levels(x), exclude = NA)
    return(list(codes = as.numeric(x), levels = utf8(levels(x))))
  }
  x <- numbers(x)
  if (is.null(x)) return(NULL)
  shape <- shape_of(x)
  # The engine's last index runs fastest.
  if (length(shape) > 1) x <- aperm(x)
  has_gaps <- anyNA(x) && any(is.na(x) & !is.nan(x))
  list(values = as.vector(x), shape = as.numeric(shape), has_gaps = has_gaps)
}

shape_of <- function(x) dim(x) %||% if (length(x) != 1) length(x)

# A plain vector or array of doubles, or NULL.
numbers <- function(x) {
  # Its codes mean nothing without its levels, which only a plain vector takes along.
  if (is.factor(x)) return(NULL)
  if (is.data.frame(x) && holds_numbers(x)) {
    # `as.matrix` would look past the classes of the columns.
    columns <- lapply(x, numbers)
    return(matrix(as.numeric(unlist(columns, use.names = FALSE)), nrow(x), sum(vapply(x, NCOL, 0))))
  }
  if (inherits(x, "Matrix")) x <- as.matrix(x)
  if (inherits(x, "POSIXlt")) x <- as.POSIXct(x)
  # Without its package's method, the bits of such an integer would be read as a double.
  if (inherits(x, "integer64")) need("bit64")
  if (is.complex(x)) return(array(c(Re(x), Im(x)), c(shape_of(x), 2)))
  if (is.list(x) && !is.object(x) && is.null(dim(x))) return(stacked(lapply(x, numbers)))
  if (typeof(x) %in% c("double", "integer", "logical")) structure(as.numeric(x), dim = dim(x))
}

# A list of equal arrays gives the first index, as for Stan's `array[N] vector[K]`.
stacked <- function(parts) {
  if (!length(parts)) return(numeric())
  shapes <- unique(lapply(parts, shape_of))
  if (length(shapes) == 1 && !any(vapply(parts, is.null, NA))) {
    by_part <- matrix(unlist(parts, use.names = FALSE), length(parts), byrow = TRUE)
    array(by_part, c(length(parts), shapes[[1]]))
  }
}

# The sets of starting values that a list, a list of lists or a function stands for.
start_sets <- function(init, chains) {
  if (is.function(init)) {
    # As rstan and rjags name the chain's number.
    asked <- intersect(c("chain_id", "chain"), names(formals(init)))
    start_of <- function(id) do.call(init, list(chain_id = id, chain = id)[asked])
    return(lapply(seq_len(chains), start_of))
  }
  is_set <- function(x) is.null(x) || is.list(x) && has_names(x)
  if (all(vapply(init, is_set, NA))) unname(init) else list(init)
}

start_values <- function(set) {
  if (!(is.null(set) || is.list(set)) || !has_names(set)) {
    refuse("each set of starting values must be a named list")
  }
  named_values(as.list(set), code = NULL, quiet = FALSE)
}

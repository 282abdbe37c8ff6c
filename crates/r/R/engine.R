# The one way into Rust. Work runs on its own threads while R polls it here, so that an interrupt is
# an ordinary R condition and never jumps through Rust's frames.

# A job that ends sooner shows no progress.
QUIET_SECONDS <- 1

`%||%` <- function(value, default) if (is.null(value)) default else value

# Carries out an operation of rust/operations.rs. One that reads a fit would only repeat its notes.
engine <- function(operation, ..., threads = NULL, quiet = TRUE) {
  if (!is.null(threads) && !(is_number(threads) && threads >= 1)) {
    refuse("`threads` must be a positive number")
  }
  job <- .Call(C_job_start, operation, list(..., threads = threads))
  progress <- progress_line(!quiet && interactive())
  on.exit({
    .Call(C_job_abandon, job)
    progress(NULL)
  })
  started <- proc.time()[["elapsed"]]
  state <- NULL
  follow <- function() {
    while (!isTRUE(state$done)) {
      # R looks for an interrupt here.
      Sys.sleep(0)
      suspendInterrupts(state <<- .Call(C_job_poll, job))
      if (state$done || length(state$messages)) progress(NULL)
      for (one in state$messages) tell(one, quiet)
      is_long <- proc.time()[["elapsed"]] - started > QUIET_SECONDS
      if (is_long && !state$done) progress(state$progress)
    }
  }
  # The first interrupt stops the chains, which keep their draws. Any other goes on to the caller.
  is_stopping <- FALSE
  withCallingHandlers(follow(), interrupt = function(condition) {
    if (!is_stopping && isTRUE(state$has_chains)) {
      is_stopping <<- TRUE
      .Call(C_job_cancel, job)
      tryInvokeRestart("resume")
    }
  })
  # With nothing to keep, the interrupt takes its usual course.
  if (is_stopping && !isTRUE(state$result$draws > 0) && is.null(state$result$path)) interrupt()
  result_of(state)
}

result_of <- function(reply) {
  if (!is.null(reply$error)) fail(reply$error$kind, reply$error$message)
  reply$result
}

# A function that shows a line in place of the last one, or clears it.
progress_line <- function(is_shown) {
  width <- 0
  function(text) {
    if (is_shown && (width > 0 || !is.null(text))) {
      text <- strtrim(text %||% "", getOption("width") - 1)
      cat("\r", strrep(" ", width), "\r", text, sep = "", file = stderr())
      width <<- nchar(text, "width")
    }
  }
}

# Passes on what the engine said on the way.
tell <- function(said, quiet) {
  switch(said$kind,
    warning = warn(said$code, said$text),
    note = if (!quiet) note(said$code, said$text),
    print = if (!quiet) writeLines(said$text)
  )
}

# Passes on the notes and warnings of a result.
remark_on <- function(result, quiet = FALSE) {
  if (!quiet) for (one in result$notes) note(one$code, one$message)
  for (one in result$warnings) warn(one$code, one$message)
}

typed_condition <- function(type, code, message) {
  classes <- c(paste0("mcmcengine_", c(code, type)), type, "condition")
  structure(list(message = message, call = NULL, code = code), class = classes)
}

fail <- function(kind, message) stop(typed_condition("error", kind, message))

refuse <- function(...) fail("bad_input", paste0(...))

warn <- function(code, ...) warning(typed_condition("warning", code, paste0(...)))

note <- function(code, ...) message(typed_condition("message", code, paste0(..., "\n")))

# Ends the computation as the user's own interrupt would have.
interrupt <- function() {
  signalCondition(structure(list(), class = c("interrupt", "condition")))
  invokeRestart("abort")
}

# Evaluates `work`, with the options that its conditions name as another interface spells them.
respelling <- function(spellings, work) {
  respell <- function(condition) {
    for (name in names(spellings)) {
      quoted <- sprintf("`%s`", c(name, spellings[[name]]))
      condition$message <- gsub(quoted[1], quoted[2], condition$message, fixed = TRUE)
    }
    condition
  }
  withCallingHandlers(work,
    mcmcengine_error = function(condition) stop(respell(condition)),
    mcmcengine_warning = function(condition) {
      warning(respell(condition))
      invokeRestart("muffleWarning")
    }
  )
}

need <- function(package) {
  if (!requireNamespace(package, quietly = TRUE)) refuse("this needs the package ", package)
}

refuse_repeats <- function(names) {
  twice <- unique(names[duplicated(names)])
  if (length(twice)) refuse(quoted(twice), " is given twice")
}

is_number <- function(x) is.numeric(x) && length(x) == 1 && !is.na(x)

is_string <- function(x) is.character(x) && length(x) == 1 && !is.na(x)

has_names <- function(x) !length(x) || !is.null(names(x)) && all(nzchar(names(x)))

# Text as the engine takes it. R does not know the encoding of what `read.csv` has read, so that is
# UTF-8 where it can be, and else Latin-1.
utf8 <- function(text) {
  text <- as.character(text)
  is_unknown <- Encoding(text) != "latin1" & !is.na(text)
  if (!l10n_info()$`Latin-1` && any(is_unknown)) {
    Encoding(text)[is_unknown] <- ifelse(validUTF8(text[is_unknown]), "UTF-8", "latin1")
  }
  enc2utf8(text)
}

quoted <- function(names) paste0("`", names, "`", collapse = ", ")

# The variable of an element such as `beta[2]`.
stem <- function(names) sub("\\[.*", "", names)

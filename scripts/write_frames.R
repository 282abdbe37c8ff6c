# Writes one data frame, whole and in parts, in every usual way. See check_frames.py.
# Each file is called FRAME--WRITER.EXTENSION, in the folder that is the only argument.

setwd(commandArgs(trailingOnly = TRUE)[1])

whole <- data.frame(
  y = c(10.5, -2.25, 1234.5, 0.0625),
  k = c(1L, 100000L, 3L, -2L),
  b = c(TRUE, FALSE, TRUE, FALSE),
  town = c("York", "Bath", "York", "Leeds"),
  text = c("New York", "say \"hi\" now", "a,b;c", "# 1 Z\u00fcrich"),
  day = as.Date("2020-01-01") + 0:3,
  gaps = c(1.5, NA, 3, NA),
  none = NA,
  x = c(0.5, 1.5, 2.5, 3.5),
  empty = ""
)
plain <- whole[c("k", "y", "town", "day", "b", "gaps", "x")]
frames <- list(
  whole = whole,
  plain = plain,
  named = `rownames<-`(plain, c("p", "q", "r", "s")),
  subset = plain[c(4, 2, 3), ],
  timed = cbind(plain[1:2], at = as.POSIXct("2020-01-01 10:30:00", tz = "UTC") + 0:3, x = plain$x),
  factor = transform(plain, town = factor(town)),
  padded = whole[c("y", "x", "empty")],
  row = whole[1, ],
  column = whole["y"],
  labels = whole["town"],
  gappy = whole["gaps"]
)

json <- function(...) function(d, f) writeLines(jsonlite::toJSON(d, ...), f)
dumped <- function(convert) function(d, f) {
  d <- convert(d)
  dump("d", f, envir = environment())
}
writers <- list(
  write.csv.csv = write.csv,
  write.csv_no_names.csv = function(d, f) write.csv(d, f, row.names = FALSE),
  write.csv_blank.csv = function(d, f) write.csv(d, f, na = ""),
  write.csv_bare.csv = function(d, f) write.csv(d, f, quote = FALSE),
  write.csv2.csv = write.csv2,
  write.csv2_no_names.csv = function(d, f) write.csv2(d, f, row.names = FALSE),
  write.table.txt = write.table,
  write.table_no_names.txt = function(d, f) write.table(d, f, row.names = FALSE),
  write.table_blank.txt = function(d, f) write.table(d, f, na = ""),
  write.table_bare.txt = function(d, f) write.table(d, f, quote = FALSE),
  write.table_tab.tsv = function(d, f) write.table(d, f, sep = "\t"),
  write.table_tab_bare.tsv = function(d, f) write.table(d, f, sep = "\t", quote = FALSE),
  write.table_comma.csv = function(d, f) write.table(d, f, sep = ","),
  write.table_comma_bare.csv = function(d, f) write.table(d, f, sep = ",", quote = FALSE),
  write.table_decimal.txt = function(d, f) write.table(d, f, dec = ","),
  dput.R = dput,
  dump.R = dumped(identity),
  dump_tibble.R = dumped(function(d) readr::read_csv(I(readr::format_csv(d)), show_col_types = FALSE, skip_empty_rows = FALSE)),
  dump_data.table.R = dumped(data.table::as.data.table),
  saveRDS.rds = saveRDS,
  readr_csv.csv = readr::write_csv,
  readr_csv2.csv = readr::write_csv2,
  readr_tsv.tsv = readr::write_tsv,
  readr_delim.txt = readr::write_delim,
  readr_excel.csv = readr::write_excel_csv,
  readr_excel2.csv = readr::write_excel_csv2,
  fwrite.csv = data.table::fwrite,
  fwrite_names.csv = function(d, f) data.table::fwrite(d, f, row.names = TRUE),
  fwrite_semicolon.csv = function(d, f) data.table::fwrite(d, f, sep = ";", dec = ","),
  fwrite_space.txt = function(d, f) data.table::fwrite(d, f, sep = " "),
  jsonlite.json = json(),
  jsonlite_null.json = json(na = "null", pretty = TRUE),
  jsonlite_columns.json = json(dataframe = "columns"),
  jsonlite_values.json = json(dataframe = "values"),
  jsonlite_stream.json = function(d, f) jsonlite::stream_out(d, file(f), verbose = FALSE),
  jsonlite_serialize.json = function(d, f) writeLines(jsonlite::serializeJSON(d), f)
)

for (frame in names(frames)) {
  for (writer in names(writers)) {
    writers[[writer]](frames[[frame]], paste0(frame, "--", writer))
  }
}

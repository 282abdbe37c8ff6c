library(testthat)
library(mcmcengine)

test_check("mcmcengine")

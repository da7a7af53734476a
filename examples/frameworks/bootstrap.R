# Bootstraps one model after another, with R's parallel package.
#
# Slow:  Rscript bootstrap.R each    a cluster is started for every fit
# Fixed: Rscript bootstrap.R once
library(parallel)

refit <- function(seed) {
  set.seed(seed)
  mean(replicate(150, coef(lm(dist ~ speed, cars[sample(50, replace = TRUE), ]))[2]))
}

once <- commandArgs(TRUE)[1] == "once"
rounds <- if (once) 80 else 16
if (once) cluster <- makeCluster(2, master = "127.0.0.1")
start <- Sys.time()
for (fit in seq_len(rounds)) {
  if (!once) cluster <- makeCluster(2, master = "127.0.0.1")
  parSapply(cluster, 1:2, refit)
  if (!once) stopCluster(cluster)
}
cat(rounds, "rounds in", difftime(Sys.time(), start, units = "secs"), "\n")
if (once) stopCluster(cluster)

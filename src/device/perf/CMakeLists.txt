weft_library(perf USES core net)

weft_library(congestion USES core)

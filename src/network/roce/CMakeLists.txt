weft_library(roce USES core congestion)

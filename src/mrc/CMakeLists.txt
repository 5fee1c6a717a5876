weft_library(mrc USES core)

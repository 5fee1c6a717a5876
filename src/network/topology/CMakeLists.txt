weft_library(topology USES core)

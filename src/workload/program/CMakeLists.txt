weft_library(program USES core)

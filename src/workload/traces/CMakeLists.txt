weft_library(traces USES core ranks)

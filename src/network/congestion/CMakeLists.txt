weft_library(congestion PIC USES core)

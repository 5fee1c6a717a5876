weft_library(mrc PIC USES core congestion)

weft_library(placement USES core topology)

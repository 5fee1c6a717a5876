weft_library(ranks USES core topology program library)

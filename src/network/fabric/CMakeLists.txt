weft_library(fabric USES core topology)

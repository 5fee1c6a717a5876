weft_library(flows USES core topology program)

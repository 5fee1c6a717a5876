weft_library(library USES core topology)

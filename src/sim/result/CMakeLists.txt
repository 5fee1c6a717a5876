weft_library(result USES core fabric program training)

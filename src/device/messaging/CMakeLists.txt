weft_library(messaging USES net)

weft_library(messaging USES core net wire)

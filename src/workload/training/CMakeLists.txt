weft_library(training USES core library ranks)

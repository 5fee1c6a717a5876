weft_library(study USES core workload sim)

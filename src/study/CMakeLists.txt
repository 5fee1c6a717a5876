weft_library(study USES core topology workload sim)

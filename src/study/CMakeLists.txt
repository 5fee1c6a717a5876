weft_library(study USES core engine topology workload sim)

weft_library(study USES core engine topology fabric workload sim)

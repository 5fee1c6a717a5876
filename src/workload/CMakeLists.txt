weft_library(workload USES core topology)

weft_library(sim USES core mrc topology fabric workload engine)

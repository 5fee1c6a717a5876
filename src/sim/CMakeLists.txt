weft_library(sim USES core mrc wire topology fabric workload engine)

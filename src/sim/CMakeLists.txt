weft_library(sim USES core mrc roce wire topology fabric workload engine)

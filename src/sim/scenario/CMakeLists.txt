weft_library(scenario USES core congestion mrc topology fabric jobs result)

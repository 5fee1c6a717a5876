weft_library(scenario USES core congestion topology fabric jobs result)

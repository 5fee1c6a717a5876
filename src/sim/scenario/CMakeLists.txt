weft_library(scenario USES core topology fabric jobs result)

weft_library(host USES core mrc roce topology fabric program jobs result scenario)

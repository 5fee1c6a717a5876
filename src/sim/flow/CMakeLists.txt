weft_library(flow USES core congestion mrc roce topology fabric program library ranks jobs result scenario host assembly analysis)

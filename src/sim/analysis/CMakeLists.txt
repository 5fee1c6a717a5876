weft_library(analysis USES core congestion fabric jobs engine result scenario host assembly)

weft_library(analysis USES core fabric jobs engine result scenario host assembly)

weft_library(run USES core wire topology fabric jobs engine result scenario host assembly analysis)

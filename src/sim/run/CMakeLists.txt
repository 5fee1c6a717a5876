weft_library(run USES core wire topology fabric ranks jobs engine result scenario host assembly analysis)

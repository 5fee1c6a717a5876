weft_library(facade USES core wire topology placement ranks jobs engine result scenario run study formats report)

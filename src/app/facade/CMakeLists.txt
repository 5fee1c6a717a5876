weft_library(facade USES core wire topology ranks jobs engine result scenario run study formats report)

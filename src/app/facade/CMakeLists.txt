weft_library(facade USES core wire engine run study formats report)

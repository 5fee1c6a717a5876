weft_library(facade USES core wire engine scenario assembly run study formats report)

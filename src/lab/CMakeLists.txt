weft_library(lab USES core engine fabric sim topology wire workload)
target_compile_definitions(weft_lab PRIVATE WEFT_SANITIZED=$<BOOL:${WEFT_SANITIZE}>)

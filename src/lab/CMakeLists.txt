weft_library(lab USES core engine fabric net sim topology wire workload)
string(COMPARE NOTEQUAL "${WEFT_SANITIZE}" "" sanitized)
target_compile_definitions(weft_lab PRIVATE WEFT_SANITIZED=$<BOOL:${sanitized}>)

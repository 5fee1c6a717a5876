weft_library(lab USES core wire topology fabric jobs engine result scenario host assembly analysis net)
string(COMPARE NOTEQUAL "${WEFT_SANITIZE}" "" sanitized)
target_compile_definitions(weft_lab PRIVATE WEFT_SANITIZED=$<BOOL:${sanitized}>)

weft_library(assembly USES core topology fabric ranks jobs engine scenario host)

weft_library(assembly USES core mrc topology fabric ranks jobs engine scenario host)

weft_library(analysis USES topology core congestion fabric library program ranks jobs engine result scenario host assembly)

weft_library(core LINKS fmt::fmt)

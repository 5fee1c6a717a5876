weft_library(core PIC LINKS fmt::fmt)

find_package(Iconv REQUIRED)

weft_library(core PIC LINKS fmt::fmt Iconv::Iconv)

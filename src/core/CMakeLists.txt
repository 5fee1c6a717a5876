find_package(Iconv REQUIRED)

weft_library(core LINKS fmt::fmt Iconv::Iconv)

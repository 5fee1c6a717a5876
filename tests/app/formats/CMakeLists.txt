find_package(ZLIB REQUIRED)
weft_tests(formats USES formats LINKS ZLIB::ZLIB)

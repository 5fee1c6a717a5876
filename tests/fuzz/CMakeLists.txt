weft_tests(fuzz USES fuzz)

weft_tests(core USES core)

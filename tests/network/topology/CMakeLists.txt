weft_tests(topology USES topology)

weft_tests(sim USES sim)

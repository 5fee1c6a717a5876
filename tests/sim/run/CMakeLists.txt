weft_tests(run USES run)

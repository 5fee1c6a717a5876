weft_tests(wire USES wire)

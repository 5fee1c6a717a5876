weft_tests(flow USES flow)

weft_tests(net USES net perf)

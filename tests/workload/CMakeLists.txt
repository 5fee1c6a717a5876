weft_tests(workload USES workload sim)

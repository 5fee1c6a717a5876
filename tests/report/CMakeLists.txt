weft_tests(report USES report)

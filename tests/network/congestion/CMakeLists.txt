weft_tests(congestion USES congestion roce)

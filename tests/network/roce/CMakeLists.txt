weft_tests(roce USES roce)

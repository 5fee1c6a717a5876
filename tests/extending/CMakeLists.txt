weft_tests(extending USES fabric mrc roce)

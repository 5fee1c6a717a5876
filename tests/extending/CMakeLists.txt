weft_tests(extending USES congestion fabric formats mrc roce)

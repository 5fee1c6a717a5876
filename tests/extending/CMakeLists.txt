weft_tests(extending USES fabric formats mrc roce)

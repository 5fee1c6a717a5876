weft_tests(fabric USES fabric)

weft_tests(mrc USES mrc)

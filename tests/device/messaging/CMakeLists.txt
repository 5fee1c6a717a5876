weft_tests(messaging USES messaging)

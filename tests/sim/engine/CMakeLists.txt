weft_tests(engine USES engine)

weft_tests(study USES study)

weft_tests(facade USES facade)
add_dependencies(facade_tests weft)

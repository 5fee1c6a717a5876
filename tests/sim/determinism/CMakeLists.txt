# A program of its own, so that the build for ThreadSanitizer need not compile the other tests of whole runs.
weft_tests(determinism USES run)

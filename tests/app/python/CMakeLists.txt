if(TARGET weft_python)
  add_test(NAME PythonSlow.Module COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/module_test.py -v)
  set_tests_properties(PythonSlow.Module PROPERTIES
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;WEFT=$<TARGET_FILE:weft>" COST 1000 TIMEOUT 900)
endif()

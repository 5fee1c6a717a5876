# What `cmake --install` puts where. Nothing installed names the prefix, so the whole tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
set(data_dir ${CMAKE_INSTALL_DATADIR}/weft)
# Off the loader's path, so that only a program that preloads the stand-in ever sees it. `weft lab` looks here.
cmake_path(SET private_dir NORMALIZE ${CMAKE_INSTALL_BINDIR}/../lib/weft)

# Sets `result` to the way from one folder of the installation to another.
function(path_between result from to)
  cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(RELATIVE_PATH to BASE_DIRECTORY ${from} OUTPUT_VARIABLE way)
  set(${result} ${way} PARENT_SCOPE)
endfunction()

# The program and the libraries.
path_between(private_to_lib ${private_dir} ${CMAKE_INSTALL_LIBDIR})
path_between(private_to_bin ${private_dir} ${CMAKE_INSTALL_BINDIR})
set_target_properties(weft_api PROPERTIES EXPORT_NAME mrc)
set_target_properties(weft_verbs PROPERTIES EXPORT_NAME verbs INSTALL_RPATH $ORIGIN)
# For libraries from conda or an HPC site's modules.
set_target_properties(weft weft_api PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
# Otherwise CMake pads the path in the build with empty entries, which mean the current folder.
set_target_properties(weft weft_api weft_verbs PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS weft)
install(TARGETS weft_api EXPORT weft INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS weft_verbs EXPORT weft LIBRARY DESTINATION ${private_dir})
# So that the lab need put only that folder on its commands' PATH and LD_LIBRARY_PATH.
file(CREATE_LINK ${private_to_lib}/lib_mrc.so ${generated}/lib_mrc.so SYMBOLIC)
file(CREATE_LINK ${private_to_bin}/weft ${generated}/weft SYMBOLIC)
install(FILES ${generated}/lib_mrc.so ${generated}/weft DESTINATION ${private_dir})
install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY src/device/pytorch/weft_torch DESTINATION ${private_dir}/python FILES_MATCHING PATTERN *.py)
if(TARGET weft_libfabric)
  # libfabric looks in this folder beside itself.
  set_target_properties(weft_libfabric PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS weft_libfabric LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/libfabric)
  file(CREATE_LINK ${private_to_lib}/libfabric/libmrc-fi.so ${generated}/libmrc-fi.so SYMBOLIC)
  install(FILES ${generated}/libmrc-fi.so DESTINATION ${private_dir})
endif()

# For other programs' builds.
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
install(EXPORT weft NAMESPACE weft:: FILE weft-targets.cmake DESTINATION ${config_dir})
write_basic_package_version_file(${generated}/weft-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/weft-config.cmake ${generated}/weft-config-version.cmake DESTINATION ${config_dir})
path_between(lib_to_include ${CMAKE_INSTALL_LIBDIR} ${CMAKE_INSTALL_INCLUDEDIR})
path_between(lib_to_private ${CMAKE_INSTALL_LIBDIR} ${private_dir})
configure_file(cmake/weft.pc.in ${generated}/weft.pc @ONLY)
install(FILES ${generated}/weft.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# What the program writes about itself.
function(install_generated product file folder)
  set(output ${generated}/${product}/${file})
  file(MAKE_DIRECTORY ${generated}/${product})
  add_custom_command(OUTPUT ${output} COMMAND weft generate ${product} > ${output} DEPENDS weft VERBATIM)
  target_sources(weft_installable PRIVATE ${output})
  install(FILES ${output} DESTINATION ${folder})
endfunction()
add_custom_target(weft_installable ALL)
add_dependencies(weft_installable weft weft_verbs)
foreach(optional weft_python weft_libfabric)
  if(TARGET ${optional})
    add_dependencies(weft_installable ${optional})
  endif()
endforeach()
install_generated(man weft.1 ${CMAKE_INSTALL_MANDIR}/man1)
install_generated(completion weft ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install_generated(schema scenario.schema.json ${data_dir})

# Not among the docs, which small systems leave out.
install(DIRECTORY examples wireshark DESTINATION ${data_dir})
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE TYPE DOC)

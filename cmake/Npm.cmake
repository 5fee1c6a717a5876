# Debian packages Chart.js and protozero, and conda-forge does not. Both are plain files, and their makers publish
# them on npm.

# If a find_file() or find_path() has not set `variable`, sets it to `path` under the packages of npm/package.json.
function(weft_from_npm variable path)
  if(${variable})
    return()
  endif()
  set(folder ${PROJECT_BINARY_DIR}/npm)
  if(NOT EXISTS ${folder}/node_modules/${path})
    find_program(NPM npm)
    if(NOT NPM)
      message(FATAL_ERROR "${path} is missing, and so is npm, which would fetch it. See docs/install.md.")
    endif()
    file(COPY ${PROJECT_SOURCE_DIR}/cmake/npm/ DESTINATION ${folder})
    execute_process(COMMAND ${NPM} ci --ignore-scripts --no-audit --no-fund WORKING_DIRECTORY ${folder}
                    COMMAND_ERROR_IS_FATAL ANY)
  endif()
  set(${variable} ${folder}/node_modules/${path} PARENT_SCOPE)
endfunction()

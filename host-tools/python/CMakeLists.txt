find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

function(ranvier_add_extension name)
  nanobind_add_module(${name} NOMINSIZE STABLE_ABI NB_SUPPRESS_WARNINGS ${ARGN})
  set_target_properties(${name} PROPERTIES INSTALL_RPATH $ORIGIN/lib/ranvier)
  # A RUNPATH would hide the interpreter's own path. conda's Python would then get the system's libstdc++, which is too old
  # for the packages that it imports later.
  target_link_options(${name} PRIVATE LINKER:--disable-new-dtags)
  nanobind_add_stub(stub${name} MODULE ${name} OUTPUT ${name}.pyi PYTHON_PATH $<TARGET_FILE_DIR:${name}> DEPENDS ${name})
  install(TARGETS ${name} DESTINATION .)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pyi DESTINATION .)
endfunction()

ranvier_add_extension(_core arrays.cpp batches.cpp devices.cpp events.cpp explain.cpp export.cpp images.cpp module.cpp
                      nir.cpp playback.cpp recorded.cpp runs.cpp watch.cpp)
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    target_compile_options(${library} PRIVATE -Wno-shadow)
  endif()
endforeach()
target_link_libraries(_core PRIVATE ranvier_explain ranvier_export ranvier_inspector ranvier_plot ranvier_nir)

ranvier_add_extension(_sdk sdk/hooks.cpp sdk/members.cpp sdk/models.cpp sdk/module.cpp sdk/values.cpp)
target_include_directories(_sdk PRIVATE ..)
target_link_libraries(_sdk PRIVATE ranvier_runtime Ranvier::sdk)

# The command as a library, which runs inside Python when a plugin is a .py file.
add_library(ranvier_command MODULE $<TARGET_OBJECTS:ranvier>)
get_target_property(command_libraries ranvier LINK_LIBRARIES)
target_link_libraries(ranvier_command PRIVATE ${command_libraries})
set_target_properties(ranvier_command PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} INSTALL_RPATH $ORIGIN)
install(TARGETS ranvier_command DESTINATION lib/ranvier)

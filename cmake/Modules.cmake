# Functions for the targets of this tree. Outside projects get only Plugin.cmake.
include(${CMAKE_CURRENT_LIST_DIR}/Plugin.cmake)

# The toolkit's stand-in for libcuda must not be found at run time. CUDA's threads outlive a device, so its libraries
# must stay loaded.
function(ranvier_use_installed_cuda target)
  set(folders ${CUDAToolkit_LIBRARY_DIR})
  if(SKBUILD) # NVIDIA's wheels, beside the package
    list(PREPEND folders $ORIGIN/../../../../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib)
  endif()
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${folders}")
  target_link_options(${target} PRIVATE LINKER:-z,nodelete)
endfunction()

# Lists the targets of a directory and those below it that compile C++ sources of this project. It leaves out any with
# the property RANVIER_APART, whose files must each be compiled alone and with no precompiled header.
function(ranvier_list_compiled_targets result directory)
  set(found "")
  get_property(targets DIRECTORY ${directory} PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    get_target_property(sources ${target} SOURCES)
    get_target_property(stays_apart ${target} RANVIER_APART)
    if(sources MATCHES "[.]cpp(;|$)" AND NOT stays_apart AND NOT target MATCHES ^nanobind-)
      list(APPEND found ${target})
    endif()
  endforeach()
  get_property(subdirectories DIRECTORY ${directory} PROPERTY SUBDIRECTORIES)
  foreach(subdirectory ${subdirectories})
    ranvier_list_compiled_targets(below ${subdirectory})
    list(APPEND found ${below})
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

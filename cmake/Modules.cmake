include(${CMAKE_CURRENT_LIST_DIR}/Plugin.cmake)

# The toolkit's stand-in for libcuda must not be found at run time. CUDA's threads outlive a device, so its libraries
# must stay loaded.
function(ranvier_use_installed_cuda target)
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
  target_link_options(${target} PRIVATE LINKER:-z,nodelete)
endfunction()

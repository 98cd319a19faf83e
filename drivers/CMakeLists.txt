add_library(ranvier_driver_adapter OBJECT adapter.cpp)
target_link_libraries(ranvier_driver_adapter PUBLIC ranvier_reference ranvier_support)

ranvier_add_driver(ref ref.cpp)
ranvier_add_driver(cpu cpu.cpp)
target_link_libraries(driver_cpu PRIVATE ranvier_cpu)

if(RANVIER_HAS_CUDA)
  ranvier_add_driver(cuda cuda.cpp)
  target_link_libraries(driver_cuda PRIVATE ranvier_cuda)
  # The toolkit's stand-in for libcuda must not be found at run time. CUDA's threads outlive a device, so its
  # libraries must stay loaded.
  set_target_properties(driver_cuda PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
  target_link_options(driver_cuda PRIVATE LINKER:-z,nodelete)
endif()

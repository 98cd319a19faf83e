add_library(ranvier_reference STATIC reference/hosted.cpp reference/interpreter.cpp reference/machine.cpp)
target_include_directories(ranvier_reference PUBLIC .)
target_link_libraries(ranvier_reference PUBLIC ranvier_core)

add_library(ranvier_codegen STATIC codegen/arrangement.cpp codegen/generator.cpp codegen/plan.cpp codegen/printer.cpp)
target_include_directories(ranvier_codegen PUBLIC .)
target_link_libraries(ranvier_codegen PUBLIC ranvier_support)
ranvier_embed(
  ranvier_codegen device_files
  ../runtime/core/arithmetic.hpp ../runtime/core/kernel.hpp ../runtime/core/philox.hpp
  device/cpu.hpp device/cuda.cuh device/launch.hpp device/rows.hpp device/stages.hpp device/worker.hpp)

add_library(ranvier_cpu STATIC cpu/cpu_engine.cpp cpu/native.cpp)
target_link_libraries(ranvier_cpu PUBLIC ranvier_codegen PRIVATE Boost::headers ${CMAKE_DL_LIBS})

if(RANVIER_HAS_CUDA)
  add_library(ranvier_nvrtc STATIC cuda/nvrtc.cpp)
  target_link_libraries(ranvier_nvrtc PUBLIC ranvier_codegen CUDA::nvrtc)

  add_library(ranvier_cuda STATIC cuda/cuda_engine.cpp cuda/gpu.cpp)
  target_link_libraries(ranvier_cuda PUBLIC ranvier_nvrtc CUDA::cuda_driver)
endif()

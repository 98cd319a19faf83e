foreach(name arithmetic focus kmeans memories quantize symbols)
  ranvier_add_plugin(${name} ${name}.cpp KERNELS kernels/${name}.hpp)
  target_compile_options(plugin_${name} PRIVATE ${RANVIER_KERNEL_OPTIONS})
endforeach()

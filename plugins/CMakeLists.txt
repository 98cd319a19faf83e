add_compile_options(${RANVIER_FEWER_CHECKS})

foreach(name atrlif clp cuba_lif delta_lif exp_lif graded lif nir_neuron poisson resonator sp_column)
  ranvier_add_plugin(${name} neurons/${name}.cpp)
endforeach()

foreach(name clp_rule conv dense fixed_total linear permanence poisson_drive random sparse static stdp)
  ranvier_add_plugin(${name} connections/${name}.cpp)
endforeach()
ranvier_add_plugin(learning_dense connections/learning_dense.cpp connections/rule.cpp)
ranvier_add_plugin(standard standard/standard.cpp)

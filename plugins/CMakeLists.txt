foreach(name atrlif clp cuba_lif graded lif resonator)
  ranvier_add_plugin(${name} neurons/${name}.cpp)
endforeach()

foreach(name clp_rule conv dense random sparse)
  ranvier_add_plugin(${name} connections/${name}.cpp)
endforeach()
ranvier_add_plugin(learning_dense connections/learning_dense.cpp connections/rule.cpp)

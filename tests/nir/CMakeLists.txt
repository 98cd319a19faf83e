# Importing NIR graphs, and running data sets through them.
function(add_nir_test name)
  ranvier_add_test(nir.${name} ${ARGN})
  set(helpers ${PROJECT_SOURCE_DIR}/tests/command:${PROJECT_SOURCE_DIR}/tests/boards)
  set_tests_properties(nir.${name} PROPERTIES ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_append:${helpers})
endfunction()

# `./dev test` puts nir there, and `./dev snntorch` snnTorch. A test that lacks either is skipped.
set(python build-python/bin/python)
foreach(name data_sets from_python primitives refusals reports with_snntorch)
  add_nir_test(${name} sh -c "test -x ${python} && exec ${python} tests/nir/${name}.py || exit 77")
endforeach()

foreach(device cpu cuda firmware)
  add_nir_test(published.${device} ${RANVIER_TEST_PYTHON} tests/nir/published.py ${device})
endforeach()

target_sources(ranvier-tests PRIVATE library.cpp)
target_link_libraries(ranvier-tests PRIVATE ranvier_nir)
foreach(device ref cpu cuda)
  add_nir_test(library.${device} ranvier-tests ${device} --test-suite=nir)
endforeach()

# Also a project of its own, wherever Ranvier is installed.
cmake_minimum_required(VERSION 3.25)
project(ranvier_examples LANGUAGES CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(Ranvier REQUIRED)
endif()

foreach(name delayed_stdp depression hodgkin_huxley izhikevich)
  ranvier_add_plugin(${name} ${name}.cpp)
endforeach()

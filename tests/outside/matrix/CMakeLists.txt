cmake_minimum_required(VERSION 3.25)
project(matrix LANGUAGES CXX)
find_package(Ranvier REQUIRED)
ranvier_add_plugin(matrix matrix.cpp)

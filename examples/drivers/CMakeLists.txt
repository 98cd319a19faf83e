# A project of its own, wherever Ranvier is installed. It builds tiny.so, which serves the device "tiny".
cmake_minimum_required(VERSION 3.25)
project(tiny LANGUAGES C)
find_package(Ranvier REQUIRED)

ranvier_add_driver(tiny SOURCES driver.c machine.c microcode.c)

enable_testing()
add_test(NAME check COMMAND Ranvier::ranvier driver check tiny --driver-path $<TARGET_FILE:driver_tiny>)

# A project as users write one, with every default: the static runtime, old PTX and no line information.
cmake_minimum_required(VERSION 3.22)
project(defaults CUDA)
add_executable(plain plain.cu)
enable_testing()
add_test(first plain)
add_test(second plain)

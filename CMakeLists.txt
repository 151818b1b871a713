cmake_minimum_required(VERSION 3.22)
project(warpgrind VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Finds what is wrong and what is slow in the memory accesses of CUDA programs, without a GPU")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")

option(WARPGRIND_TESTS "Build the tests" ON)
option(WARPGRIND_BENCH "Build the benchmarks" OFF)
option(WARPGRIND_FUZZ "Build the libFuzzer targets; needs clang" OFF)
option(WARPGRIND_PORTABLE "Leave out the AVX2 and AVX-512 code, as on other processors" OFF)
option(WARPGRIND_PLAIN_EXECUTOR "Leave out the executor's specialisers" OFF)
option(WARPGRIND_WERROR "Treat warnings as errors" ON)
set(WARPGRIND_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

# Contracting a*b+c into one rounding would change the results that kernels compute.
add_compile_options(-Wall -Wextra $<$<BOOL:${WARPGRIND_WERROR}>:-Werror> -Wshadow -ffp-contract=off)
if(CMAKE_C_COMPILER_ID MATCHES "Clang")
  # Vector code joins truth values with | on purpose, a loop that stays scalar is still right, and rows of
  # tables leave out trailing zeroes.
  add_compile_options(-Wno-bitwise-instead-of-logical -Wno-pass-failed -Wno-missing-field-initializers)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # GCC would clear masks and events with `rep stos`, which takes longer to start than memset takes in all.
  add_compile_options(-mstringop-strategy=libcall -fno-plt)
endif()
add_compile_definitions(_GNU_SOURCE WG_VERSION="${PROJECT_VERSION}")
include_directories(include)
if(WARPGRIND_SANITIZE)
  add_compile_options(-fsanitize=${WARPGRIND_SANITIZE} -fno-sanitize-recover=all -O1)
  add_link_options(-fsanitize=${WARPGRIND_SANITIZE})
endif()

if(WARPGRIND_FUZZ)
  # Clang counts NULL + 0, the end of an empty array, as an overflow. GCC's sanitized build checks the true ones.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow)
  add_compile_definitions(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION clock_gettime=fuzz_clock) # see fuzz/drivers
endif()

include(CheckFunctionExists)
check_function_exists(_dl_find_object WG_HAS_NEW_GLIBC)
if(NOT WG_HAS_NEW_GLIBC)
  add_compile_options("SHELL:-include \"${PROJECT_SOURCE_DIR}/src/base/old_glibc.h\"")
  link_libraries(rt ${CMAKE_DL_LIBS})
endif()
if(SKBUILD)
  # A preloaded library's $ORIGIN is the run's folder, where the command links the libraries that a wheel carries.
  # The flag is in a file, since Ninja would take the dollar for its own.
  file(WRITE "${PROJECT_BINARY_DIR}/rpath" "-rpath $ORIGIN/warpgrind.libs")
  add_link_options("LINKER:@${PROJECT_BINARY_DIR}/rpath")
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
include(cmake/Components.cmake)
include(cmake/Toolkit.cmake)

wg_add_folders(src)
wg_check_layers()
add_subdirectory(python)
if(SKBUILD)
  include(cmake/Wheel.cmake)
else()
  include(cmake/Install.cmake)
endif()
if(WARPGRIND_TESTS)
  enable_testing()
  include(cmake/Testing.cmake)
  wg_add_folders(tests)
endif()
if(WARPGRIND_TESTS OR WARPGRIND_FUZZ)
  add_subdirectory(fuzz)
endif()
if(WARPGRIND_BENCH)
  add_subdirectory(bench)
endif()

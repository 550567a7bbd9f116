cmake_minimum_required(VERSION 3.19...4.0)
project(bhnqs LANGUAGES CXX)

option(BHNQS_SANITIZE "Build the baseline only, with the address and undefined-behaviour sanitizers" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
# No source uses C++ modules, and CMake excludes the sources that it scans from unity builds.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(OpenMP REQUIRED)
add_subdirectory(extern)

function(add_extension name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;FLAGS")
  pybind11_add_module(${name} NO_EXTRAS ${arg_SOURCES})
  # One translation unit parses Eigen and instantiates the walker once, which halves the build time.
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(${name} PRIVATE cpp)
  target_link_libraries(${name} PRIVATE eigen OpenMP::OpenMP_CXX)
  target_compile_definitions(${name} PRIVATE BHNQS_MODULE=${name})
  target_compile_options(${name} PRIVATE -fno-math-errno -fno-trapping-math -ffp-contract=fast ${arg_FLAGS})
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(${name} PRIVATE -fcx-limited-range)
  endif()
  if(BHNQS_SANITIZE)
    target_compile_options(${name} PRIVATE -O1 -g1 -UNDEBUG -fsanitize=address,undefined
                                           -fno-sanitize-recover=all)
    target_link_options(${name} PRIVATE -fsanitize=address,undefined)
  endif()
  install(TARGETS ${name} LIBRARY DESTINATION bhnqs)
endfunction()

add_extension(_cpu SOURCES cpp/bindings/cpu.cpp)
add_extension(_fock SOURCES cpp/bindings/fock.cpp)

# The kernels are written once and built as one module per instruction set, so that no function
# compiled for a newer CPU can be linked into the code for an older one.
file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/bindings/kernel/*.cpp)
add_extension(_kernel_baseline SOURCES ${kernel_sources})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT BHNQS_SANITIZE)
  add_extension(_kernel_avx2 SOURCES ${kernel_sources} FLAGS -mavx2 -mfma)
  add_extension(_kernel_avx512 SOURCES ${kernel_sources}
                FLAGS -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma)
endif()

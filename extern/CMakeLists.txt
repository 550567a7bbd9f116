# The target `eigen` uses the headers that `make vendor` copies here, if present, else those of the
# build requirement cmeel-eigen.
add_library(eigen INTERFACE)
if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/eigen/Eigen/Core")
  target_include_directories(eigen SYSTEM INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}/eigen")
else()
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -m cmeel cmake
    OUTPUT_VARIABLE cmeel_prefix
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  find_package(Eigen3 CONFIG REQUIRED HINTS "${cmeel_prefix}")
  target_link_libraries(eigen INTERFACE Eigen3::Eigen)
endif()
target_compile_definitions(eigen INTERFACE EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE)
install(DIRECTORY eigen-licence DESTINATION bhnqs)

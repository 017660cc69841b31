cmake_minimum_required(VERSION 3.16)
project(clusters LANGUAGES CXX)

find_package(ferreco 0.2 REQUIRED)
find_package(Threads REQUIRED)

add_executable(clusters clusters.cpp)
target_compile_features(clusters PRIVATE cxx_std_17)
target_link_libraries(clusters PRIVATE ferreco::ferreco Threads::Threads)

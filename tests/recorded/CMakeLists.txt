add_executable(detach detach.cpp)
target_link_libraries(detach PRIVATE schemas)

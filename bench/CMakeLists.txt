add_executable(many-peers many_peers.cpp)
target_link_libraries(many-peers PRIVATE weft_net)
weft_warnings(many-peers)

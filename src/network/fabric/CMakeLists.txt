weft_library(fabric USES core congestion roce topology)
# As one batch, so that a packet's way through a scheduled device can be compiled as one function.
set_target_properties(weft_fabric PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

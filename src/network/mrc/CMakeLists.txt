weft_library(mrc USES core congestion)
# As one unit, so that the steps of a packet can be inlined into each other.
set_target_properties(weft_mrc PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

find_library(PCAP_LIBRARY pcap REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
weft_library(wire USES core mrc LINKS ${PCAP_LIBRARY} ${DEFLATE_LIBRARY})
# On its own, so that lib_mrc.so does not need libpcap.
set_source_files_properties(capture_file.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

find_library(PCAP_LIBRARY pcap REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
weft_library(wire USES core LINKS ${PCAP_LIBRARY} ${DEFLATE_LIBRARY})

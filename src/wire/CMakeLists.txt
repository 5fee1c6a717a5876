find_library(PCAP_LIBRARY pcap REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
weft_library(wire PIC USES core mrc LINKS ${PCAP_LIBRARY} ${DEFLATE_LIBRARY})

weft_library(net PIC USES core congestion mrc wire LINKS Threads::Threads)

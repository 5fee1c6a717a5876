weft_library(net USES core congestion mrc wire LINKS Threads::Threads)

weft_library(net PIC USES core mrc wire LINKS Threads::Threads)

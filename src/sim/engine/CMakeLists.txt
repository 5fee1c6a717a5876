weft_library(engine USES core LINKS Threads::Threads)
